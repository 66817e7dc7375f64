#pragma once

#include "tensor/ops/op.hpp"

namespace slicekit {

/// `x` itself if it has that type already.
inline Tensor as_type(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : x.astype(dtype);
}

/// The gradient of broadcasting an array with the shape of `like`.
Tensor sum_to(const Tensor& x, const Tensor& like);

/// A copy on the device that works on `like`.
Tensor moved_like(const Tensor& x, const Tensor& like);

/// `Form::zeros`, for a shape that is known only when the program runs.
Tensor traced_zeros_like(const Tensor& x);

}  // namespace slicekit
