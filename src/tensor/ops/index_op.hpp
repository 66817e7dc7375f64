#pragma once

#include <algorithm>

#include "tensor/ops/op_index.hpp"

namespace slicekit {

enum class WritingVerb : std::uint8_t { Set, Updated, Embed };

/// How an operation writes a value that is no part, for the optimiser, which may make it one.
struct PlainWrite {
  WritingVerb verb;
  WriteOptions options;
  int target;  ///< The position among the inputs of x, or of what has the result's shape.
  int value;
};

/// The index, with copies of all that it reads.
OpIndex saved_for_gradient(const OpIndex& op_index, Tensors operands);

/// What the operations that index have in common. Their inputs end with the index's operands.
class IndexOp : public Op {
 public:
  explicit IndexOp(OpIndex op_index) : op_index_(std::move(op_index)) {}

  Array infer(Arrays inputs) const final;
  Array evaluate(Arrays inputs) const final;

  const OpIndex& op_index() const { return op_index_; }

  /// The same without a copy: a view in place of a basic `get`, or `set` in place of `updated`.
  /// Null for any other operation.
  virtual OpPointer without_copy() const { return nullptr; }

  virtual std::optional<PlainWrite> plain_write() const { return std::nullopt; }

  /// Empty for any operation but `get`.
  virtual std::optional<ReadOptions> read_options() const { return std::nullopt; }

 protected:
  template <class Inputs>
  Inputs operands_in(Inputs inputs) const {
    return inputs.last(op_index_.operand_count());
  }

  /// The view that the index selects, if it is static and basic.
  std::optional<Array> static_view(const Array& array) const;

  OpIndex saved_index(Tensors inputs) const {
    return saved_for_gradient(op_index_, operands_in(inputs));
  }

  /// Runs a verb on the first input, and names the index's side in an error that is the index's.
  Array naming_side(Arrays inputs, FunctionRef<Array()> verb) const;

  /// Throws what can be known to be wrong with writing `value` into `x`.
  void check_write(Arrays inputs, const Array& x, const Array& value, Reduce reduce) const;

  /// `, mode="clip"` and so on, for what is not the default.
  std::string options_text(const WriteOptions& options = {}) const;

 private:
  virtual Array infer_unchecked(Arrays inputs) const = 0;
  virtual Array evaluate_unchecked(Arrays inputs) const = 0;

  OpIndex op_index_;
};

/// Applies a new `Operation` to `inputs` and the index's operands.
template <class Operation, class... Arguments>
Tensor perform_at(SmallVector<Tensor, 4> inputs, OpIndex op_index, const Arguments&... arguments) {
  for (Tensor& operand : op_index.take_operands()) inputs.push_back(std::move(operand));
  if (std::ranges::any_of(inputs, &Tensor::is_traced)) op_index = op_index.kept();
  return perform(std::make_shared<Operation>(std::move(op_index), arguments...), inputs);
}

}  // namespace slicekit
