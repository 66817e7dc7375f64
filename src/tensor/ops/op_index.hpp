#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensor/ops/op.hpp"

namespace slicekit {

/// How a framework is stricter than NumPy, and how errors are worded.
struct Strictness {
  bool rejects_with_value_error = false;  ///< In place of IndexError.
  bool needs_exact_value = false;         ///< A value is neither broadcast nor cast.
  const char* side = nullptr;             ///< For errors to name, in a call that has a part.
};

/// A subscript as an operation holds it. Its operands are the last inputs of that operation.
class OpIndex {
 public:
  /// A rule whose operands and `shape` are all known is applied at once, and leaves no operands.
  OpIndex(const Subscript& subscript, const Shape& shape, Mode mode, Strictness strictness = {});

  static OpIndex everything() { return {Index(), {}, Mode::Raise}; }

  /// Where `view` lies in `root`.
  static OpIndex of_view(const Tensor& root, const Tensor& view);

  /// The same with copies of the index's arrays, for use after the caller's may have changed.
  OpIndex kept() const;

  /// The same with no strictness, and with other operands: for the gradient's own operations. They
  /// run only if this one has accepted its indices, so they do not wait to check those on a GPU.
  OpIndex for_gradient(Tensors operands) const;

  /// The operands, which the index then no longer holds: an operation must not keep tensors alive.
  std::vector<Tensor> take_operands() { return std::move(operands_); }

  Index index(const Shape& shape, Arrays operands) const;

  /// The shape that it selects. If `value` is given, that is checked against it.
  Shape selected(const Shape& shape, Arrays operands, const Array* value = nullptr) const;

  /// Known without any shape or operand.
  bool is_static() const { return !rule_; }

  /// False if only the addresses of the operands matter, so that copies of them would not do.
  bool reads_values() const { return !inferred_; }

  bool is_everything() const { return !rule_ && items_.empty(); }
  bool is_basic() const { return is_basic_; }
  bool may_repeat() const { return may_repeat_; }
  Mode mode() const { return mode_; }
  Strictness strictness() const { return strictness_; }
  int operand_count() const { return operand_count_; }

  std::string text(Names operands) const;

 private:
  std::vector<Item> items_;
  Subscript::Rule rule_;
  std::string text_;
  std::vector<Tensor> operands_;
  std::optional<Shape> inferred_;  // For a rule that cannot infer.
  int operand_count_ = 0;
  Mode mode_;
  Strictness strictness_;
  bool is_basic_ = false;
  bool may_repeat_ = false;
};

/// The subscript's index, with placeholders for what is traced.
Index inferable_index(const Subscript& subscript, const Shape& shape);

/// The items, with their arrays copied.
std::vector<Item> owned_copy(std::span<const Item> items);

/// A copy of the fill value, if there is one, for use after the caller's may have changed.
std::optional<Array> owned_fill(const std::optional<Array>& fill);

/// For printing programs: `?` stands for what is traced, and a long array is given by its shape.
std::string brief_text_of(Item item);
std::string text_of(const Bound& bound);
std::string text_of(const TensorSlice& slice);

}  // namespace slicekit
