#include "conventions/translation.hpp"

#include "tensor/program/tracer.hpp"
#include "tensor/state.hpp"
#include "verbs/integers.hpp"
#include "verbs/views.hpp"

namespace slicekit {

namespace {

/// How a program prints the call, with a `?` for each operand.
std::string text_of_call(const char* name, size_t tensor_count, const KeptLists& lists) {
  std::vector<std::string> arguments(tensor_count, "?");
  for (const auto& list : lists) {
    std::vector<std::string> entries;
    for (const auto [value, operand] : list) entries.push_back(operand < 0 ? joined(value) : "?");
    arguments.push_back(call_text("", entries));
  }
  return call_text(name, arguments);
}

/// The translation's index, with the stand-ins as its operands.
Subscript translate_now(const Tensor& x, const KeptLists& lists, StandIns stand_ins,
                        const Translation& translation) {
  std::vector<Array> arrays;
  for (const Tensor& operand : stand_ins.operands) {
    settled_shape(operand);
    arrays.push_back(array_or_placeholder(operand));
  }
  const Index index = translation(Lengths(x), Given(lists, arrays, &stand_ins));
  return {
      "", std::move(stand_ins.holes),
      [items = std::vector(index.begin(), index.end())](const Shape& /*shape*/, Arrays /*holes*/) {
        return Index(items.begin(), items.end());
      }};
}

}  // namespace

Integers::Integers(const Tensor& tensor) {
  if (tensor.rank() != 1 || settled_length(tensor, 0) == kUnknown ||
      tensor.dtype().kind() != DType::Kind::Integer) {
    fail<ValueError>("bounds must be integers along one axis of known length, but are a tensor of ",
                     tensor.dtype(), " with shape ", tensor.shape());
  }
  for (int64_t i = 0; i < tensor.shape()[0]; ++i) emplace_back(indexed(tensor, {i}));
}

Known Given::known(int list, int position) const {
  const auto [value, operand] = lists_[list][position];
  if (operand < 0) return value;
  if (is_stand_in(operand)) return stand_ins_->delegate.integer_of(stand_ins_->operands[operand]);
  return operands_[operand].is_placeholder() ? std::nullopt : Known(integer_in(operands_[operand]));
}

bool Given::is_withheld(int list, int position) const {
  const int operand = lists_[list][position].operand;
  return operand >= 0 && is_stand_in(operand) && values_of(operand).is_placeholder();
}

Array Given::values_of(int tensor) const {
  if (!is_stand_in(tensor)) return operands_[tensor];
  return stand_ins_->delegate.values_of(stand_ins_->operands[tensor]).value_or(operands_[tensor]);
}

Array Given::array(int list, int position) const {
  const auto [value, operand] = lists_[list][position];
  return operand < 0 ? Array::scalar(value) : part_of(operand);
}

Array Given::part_of(int tensor, const Index& index) const {
  if (is_stand_in(tensor))
    stand_ins_->holes.push_back(indexed(stand_ins_->operands[tensor], index));
  return index.empty() ? operands_[tensor] : view_at(operands_[tensor], index);
}

Array Given::padded(int tensor, const Shape& shape) const {
  if (is_stand_in(tensor))
    stand_ins_->holes.push_back(stand_ins_->delegate.padded(stand_ins_->operands[tensor], shape));
  return Array::placeholder(shape, DType::Bool);
}

Subscript translate(const char* name, const Tensor& x, const std::vector<Integers>& lists,
                    const std::vector<Tensor>& tensors, Translation translation) {
  KeptLists kept;
  std::vector<Tensor> operands = tensors;
  for (const Integers& list : lists) {
    auto& bounds = kept.emplace_back();
    for (const Bound& bound : list) {
      // One on a GPU is read, and so waited for, only if the translation asks for its value.
      if (bound.is_on_host()) {
        bounds.push_back({*bound.known()});
      } else {
        bounds.push_back({0, static_cast<int>(operands.size())});
        operands.push_back(bound.tensor());
      }
    }
  }
  if (Delegate* delegate = Delegate::of(x))
    return translate_now(x, kept, {*delegate, operands}, translation);
  std::string text = Tracer::active_id() == 0 ? "" : text_of_call(name, tensors.size(), kept);
  return {std::move(text), std::move(operands),
          [kept = std::move(kept), translation = std::move(translation)](const Shape& shape,
                                                                         Arrays arrays) {
            return translation(Lengths(shape), Given(kept, arrays));
          }};
}

Tensor strict_get(const Tensor& x, const Subscript& subscript, Mode mode) {
  if (Delegate* delegate = Delegate::of(x)) delegate->take({x, subscript, mode});
  return get_at(x, OpIndex(subscript, x.shape(), mode, {.rejects_with_value_error = true}));
}

Tensor strict_updated(const Tensor& x, const Subscript& subscript, const Tensor& update,
                      WriteOptions options) {
  if (Delegate* delegate = Delegate::of(x)) {
    // The verb would broadcast an update that had the wrong shape for another length.
    settled_shape(x);
    settled_shape(update);
    delegate->take({x, subscript, options.mode, update, options.reduce, options.unique});
  }
  const Strictness strictness{.rejects_with_value_error = true, .needs_exact_value = true};
  return updated_at(x, OpIndex(subscript, x.shape(), options.mode, strictness), update, options);
}

Tensor shape_operand(const Tensor& tensor) {
  settled_shape(tensor);
  return Form(tensor).zeros();
}

void require_count(const char* name, const Integers& list, size_t count, const char* each) {
  if (list.size() != count)
    fail<ValueError>(name, " must have ", count, " entries, one for each ", each, ", but has ",
                     list.size());
}

Integers or_ones(const std::optional<Integers>& steps, const Integers& like) {
  return steps ? *steps : Integers(std::vector<Bound>(like.size(), 1));
}

Item slice_of(Known start, Known stop, Known step) {
  if (step == 0) fail<ValueError>("a step cannot be zero");
  return start && stop && step ? Item(Slice{start, stop, step == 1 ? std::nullopt : step})
                               : UnknownSlice{};
}

void require_between(const char* name, int axis, Known value, Known lowest, Known highest) {
  if (!value || ((!lowest || *value >= *lowest) && (!highest || *value <= *highest))) return;
  const std::string range = !highest  ? joined("at least ", *lowest)
                            : !lowest ? joined("at most ", *highest)
                                      : joined("from ", *lowest, " to ", *highest);
  fail<ValueError>(name, "[", axis, "] must be ", range, ", but is ", *value);
}

}  // namespace slicekit
