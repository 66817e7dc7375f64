#pragma once

#include <algorithm>

#include "tensor/ops/op_index.hpp"

namespace slicekit {

/// What the operations that index have in common. Their inputs end with the place's operands.
class IndexOp : public Op {
 public:
  explicit IndexOp(Place place) : place_(std::move(place)) {}

  Array infer(Arrays inputs) const final;
  Array evaluate(Arrays inputs) const final;

  const Place& place() const { return place_; }

  /// The same without a copy: a view in place of a basic `get`, or `set` in place of `updated`.
  /// Null for any other operation.
  virtual OpPointer without_copy() const { return nullptr; }

 protected:
  template <class Inputs>
  Inputs operands_in(Inputs inputs) const {
    return inputs.last(place_.operand_count());
  }

  /// The view that the place selects, if it is static and basic.
  std::optional<Array> static_view(const Array& array) const;

  /// The place, with copies of all that it reads.
  Place saved_place(Tensors inputs) const;

  /// `, mode="clip"` and so on, for what is not the default.
  std::string options_text(Reduce reduce) const;

 private:
  virtual Array infer_unchecked(Arrays inputs) const = 0;
  virtual Array evaluate_unchecked(Arrays inputs) const = 0;

  Place place_;
};

/// Applies a new `Operation` to `inputs` and the place's operands.
template <class Operation, class... Arguments>
Tensor perform_at(SmallVector<Tensor, 4> inputs, Place place, const Arguments&... arguments) {
  for (Tensor& operand : place.take_operands()) inputs.push_back(std::move(operand));
  if (std::ranges::any_of(inputs, &Tensor::is_traced)) place = place.kept();
  return perform(std::make_shared<Operation>(std::move(place), arguments...), inputs);
}

}  // namespace slicekit
