#pragma once

#include "tensor/ops/index_op.hpp"

namespace slicekit {

/// A write with a part, without its tensors and the target's index. The inputs of an operation that
/// holds one begin with x, the part's own x, its scale if it has one, and its index's operands.
struct PartWrite {
  int input_count() const { return 2 + has_scale + source.operand_count(); }

  template <class Inputs>
  Inputs source_operands(Inputs inputs) const {
    return inputs.first(input_count()).last(source.operand_count());
  }

  Part part(Arrays inputs) const {
    return {inputs[1],
            source.index(inputs[1].shape(), source_operands(inputs)),
            has_scale ? std::optional(inputs[2]) : std::nullopt,
            {source.mode(), fill}};
  }

  WritingVerb verb;  ///< For `Embed`, x only has the result's shape.
  WriteOptions options;
  OpIndex source;
  std::optional<Array> fill;
  bool has_scale;
};

/// The gradient of such an operation. `op_index` is the target's, as saved for it.
Backward gradient_of_writing_part(const PartWrite& write, const OpIndex& op_index, Tensors inputs);

}  // namespace slicekit
