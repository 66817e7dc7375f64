#include "tensor/ops/op_index.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "tensor/program/tracer.hpp"
#include "tensor/state.hpp"
#include "verbs/operands.hpp"
#include "verbs/part.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

bool are_indices_on_gpu(const Array& array) {
  return array.device().is_cuda() && array.dtype() != DType::Bool;
}

/// `Wrap` means the same as `Raise` for each index that this accepts, except for a uint64 of 2^63
/// or more, which only `Raise` reads as negative.
bool may_wrap_differently(const Array& array) { return array.dtype() == DType::UInt64; }

}  // namespace

Index inferable_index(const Subscript& subscript, const Shape& shape) {
  SmallVector<Array, 2> arrays;
  for (const Tensor& operand : subscript.operands())
    arrays.push_back(array_or_placeholder(operand));
  return subscript.index_for(shape, arrays);
}

std::vector<Item> owned_copy(std::span<const Item> items) {
  std::vector<Item> copy(items.begin(), items.end());
  for (Item& item : copy) {
    for (Array* array : arrays_in(item)) {
      if (!array->is_placeholder()) *array = copy_as(*array, array->dtype());
    }
  }
  return copy;
}

std::optional<Array> owned_fill(const std::optional<Array>& fill) {
  return fill ? std::optional(copy_as(*fill, fill->dtype())) : fill;
}

std::string brief_text_of(Item item) {
  std::vector<std::string> briefs;
  for (Array* array : arrays_in(item)) {
    if (!array->is_placeholder() && array->size() <= 8) continue;
    briefs.push_back(
        array->is_placeholder() ? "?" : joined("<", array->dtype(), " ", array->shape(), ">"));
    *array = Array::placeholder(array->shape(), array->dtype());
  }
  std::string text = to_string({item});
  if (text.ends_with(',')) text.pop_back();
  size_t hole = 0;
  for (const std::string& brief : briefs)
    text.replace((hole = text.find('?', hole) + 1) - 1, 1, brief);
  return text;
}

OpIndex::OpIndex(const Subscript& subscript, const Shape& shape, Mode mode, Strictness strictness)
    : mode_(mode), strictness_(strictness) {
  const Index index = inferable_index(subscript, shape);
  is_basic_ = slicekit::is_basic(index);
  may_repeat_ = slicekit::may_repeat(shape, index, mode);
  if (!subscript.rule() ||
      (is_known(shape) && std::ranges::none_of(subscript.operands(), &Tensor::is_traced))) {
    items_.assign(index.begin(), index.end());
    return;
  }
  rule_ = subscript.rule();
  text_ = subscript.text();
  operands_ = subscript.operands();
  operand_count_ = static_cast<int>(operands_.size());
}

OpIndex OpIndex::of_view(const Tensor& root, const Tensor& view) {
  if (!root.state()->array.is_placeholder() && !view.state()->array.is_placeholder()) {
    return {index_of_view(root.state()->array, view.state()->array), root.shape(), Mode::Raise};
  }
  const auto locate = [](const Shape& /*shape*/, Arrays arrays) {
    // While tracing, any index that is not basic and has no repeats will do.
    return arrays[0].is_placeholder() ? Index{false} : index_of_view(arrays[1], arrays[0]);
  };
  OpIndex op_index({"place of ? in ?",
                    {Tracer::active().handle_of(view), Tracer::active().handle_of(root)},
                    locate},
                   root.shape(), Mode::Raise);
  op_index.inferred_ = view.shape();
  return op_index;
}

OpIndex OpIndex::kept() const {
  OpIndex op_index = *this;
  op_index.items_ = owned_copy(items_);
  return op_index;
}

OpIndex OpIndex::for_gradient(Tensors operands) const {
  OpIndex op_index = *this;
  op_index.strictness_ = {.side = strictness_.side};
  op_index.operands_.assign(operands.begin(), operands.end());
  const auto has_array = [&](bool (*test)(const Array&)) {
    const auto holds_one = [&](const Item& item) {
      return std::ranges::any_of(arrays_in(item), [&](const Array* array) { return test(*array); });
    };
    return std::ranges::any_of(items_, holds_one) ||
           std::ranges::any_of(operands, test, array_or_placeholder);
  };
  // A program may drop the operation itself, and run only its gradient.
  if (mode_ == Mode::Raise && Tracer::active_id() == 0 && has_array(are_indices_on_gpu) &&
      !has_array(may_wrap_differently))
    op_index.mode_ = Mode::Wrap;
  return op_index;
}

Index OpIndex::index(const Shape& shape, Arrays operands) const {
  return rule_ ? rule_(shape, operands) : Index(items_.begin(), items_.end());
}

Shape OpIndex::selected(const Shape& shape, Arrays operands, const Array* value) const {
  if (inferred_) return *inferred_;
  const Index resolved = index(shape, operands);
  const Selection selection =
      on_side(strictness_.side, [&] { return infer(shape, resolved, mode_); });
  if (value != nullptr && strictness_.needs_exact_value &&
      !may_equal(value->shape(), selection.shape)) {
    fail<ValueError>("the update must have shape ", selection.shape, ", but has shape ",
                     value->shape());
  }
  if (value != nullptr) check_value_shape(value->shape(), selection);
  return selection.shape;
}

std::string OpIndex::text(Names operands) const {
  if (is_everything()) return "...";
  std::string text =
      rule_ ? text_ : items_text(items_, [&](int i) { return brief_text_of(items_[i]); });
  for (const std::string& name : operands) {
    if (const size_t hole = text.find('?'); hole != std::string::npos) text.replace(hole, 1, name);
  }
  return text;
}

}  // namespace slicekit
