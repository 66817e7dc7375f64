#pragma once

#include "slicekit/tensor.hpp"

namespace slicekit::onnx {

/// `data`, with each element that `subscript` selects replaced by the mean of itself and its
/// updates.
Tensor scatter_mean(const Tensor& data, const Subscript& subscript, const Tensor& updates);

}  // namespace slicekit::onnx
