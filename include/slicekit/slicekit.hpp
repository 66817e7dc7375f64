#pragma once

#include "slicekit/array.hpp"
#include "slicekit/conventions.hpp"
#include "slicekit/dtype.hpp"
#include "slicekit/errors.hpp"
#include "slicekit/file.hpp"
#include "slicekit/index.hpp"
#include "slicekit/program.hpp"
#include "slicekit/resources.hpp"
#include "slicekit/tensor.hpp"
#include "slicekit/tensor_array.hpp"
#include "slicekit/verbs.hpp"
