#pragma once

#include "tensor/ops/part_write.hpp"

namespace slicekit {

/// Any of the writing verbs. For `Embed`, `x` has the result's shape and type.
Tensor write_part(WritingVerb verb, const Tensor& x, OpIndex op_index, const TensorPart& value,
                  const WriteOptions& options);

/// The operation for a write whose value was a product. As there, the scale may stretch the part.
OpPointer fused_write(OpIndex op_index, PartWrite write);

}  // namespace slicekit
