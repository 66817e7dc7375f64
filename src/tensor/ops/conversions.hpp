#pragma once

#include "tensor/ops/op.hpp"

// The same values in another type, or on another device.
namespace slicekit {

/// `x` itself if it has that type already.
inline Tensor as_type(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : x.astype(dtype);
}

/// A copy on the device that works on `like`.
Tensor moved_like(const Tensor& x, const Tensor& like);

}  // namespace slicekit
