#pragma once

#include "tensor/ops/op.hpp"

namespace slicekit {

/// The gradient of broadcasting an array with the shape of `like`.
Tensor sum_to(const Tensor& x, const Tensor& like);

}  // namespace slicekit
