#pragma once

#include "tensor/ops/op_index.hpp"

// The verbs as operations on tensors. The mode is the index's, whatever the options say.
namespace slicekit {

Tensor get_at(const Tensor& x, OpIndex op_index, const std::optional<Array>& fill = std::nullopt);
void set_at(const Tensor& x, OpIndex op_index, const Tensor& value, WriteOptions options = {});
Tensor updated_at(const Tensor& x, OpIndex op_index, const Tensor& value,
                  WriteOptions options = {});

/// The result has the shape of `like`.
Tensor embed_at(const Tensor& value, const Tensor& like, OpIndex op_index,
                WriteOptions options = {});

/// A new tensor with the same values, and a gradient that passes through.
Tensor copy_of(const Tensor& x);
Tensor broadcast_to(const Tensor& value, const Tensor& like);

/// For a node that reads `view` out of `root`, and for one whose parents are `root` and the value
/// that replaces `view` in it.
Backward gradient_of_viewing(const Tensor& root, const Tensor& view);
Backward gradient_of_replacing(const Tensor& root, const Tensor& view);

/// The operation that reads, as a view or as a copy, a static and basic `index`.
OpPointer static_read(const Index& index, Effect effect);

}  // namespace slicekit
