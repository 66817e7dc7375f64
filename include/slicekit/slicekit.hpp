#pragma once

#include "slicekit/array.hpp"
#include "slicekit/dtype.hpp"
#include "slicekit/errors.hpp"
#include "slicekit/index.hpp"
#include "slicekit/resources.hpp"
#include "slicekit/verbs.hpp"
