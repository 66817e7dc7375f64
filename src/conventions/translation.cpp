#include "conventions/translation.hpp"

#include "graph/state.hpp"
#include "tensor/views.hpp"

namespace slicekit {

Integers::Integers(const Tensor& tensor) {
  if (tensor.rank() != 1 || tensor.shape()[0] == kUnknown ||
      tensor.dtype().kind() != DType::Kind::Integer) {
    fail<ValueError>("bounds must be integers along one axis of known length, but are a tensor of ",
                     tensor.dtype(), " with shape ", tensor.shape());
  }
  for (int64_t i = 0; i < tensor.shape()[0]; ++i) emplace_back(indexed(tensor, {i}));
}

Known Given::known(int list, int position) const {
  const Array& value = array(list, position);
  return value.is_placeholder() ? std::nullopt : Known(integer_in(value));
}

Subscript translate(const char* name, const std::vector<Integers>& lists,
                    const std::vector<Tensor>& tensors, Translation translation) {
  std::vector<std::vector<Array>> constants(lists.size());
  std::vector<Tensor> operands;
  std::vector<std::string> texts;
  for (size_t list = 0; list < lists.size(); ++list) {
    std::vector<std::string> entries;
    for (const Bound& bound : lists[list]) {
      // One on a GPU is read, and so waited for, only if the translation asks for its value.
      const Tensor tensor = bound.tensor();
      const bool is_operand = tensor.is_traced() || tensor.device().is_cuda();
      constants[list].push_back(is_operand ? Array::placeholder({}, DType::Int64)
                                           : Array::scalar(*bound.known()));
      if (is_operand) operands.push_back(tensor);
      entries.push_back(is_operand ? "?" : text_of(bound));
    }
    texts.push_back(call_text("", entries));
  }
  operands.insert(operands.end(), tensors.begin(), tensors.end());
  texts.insert(texts.end(), tensors.size(), "?");
  return {call_text(name, texts), std::move(operands),
          [constants = std::move(constants), translation = std::move(translation)](
              const Shape& shape, Arrays arrays) {
            std::vector<std::vector<Array>> filled = constants;
            for (std::vector<Array>& list : filled) {
              for (Array& value : list) {
                if (value.is_placeholder()) value = std::exchange(arrays, arrays.subspan(1))[0];
              }
            }
            return translation(shape, Given(filled, arrays));
          }};
}

Tensor strict_get(const Tensor& x, const Subscript& subscript, Mode mode) {
  return get_at(x, Place(subscript, x.shape(), mode, {.rejects_with_value_error = true}));
}

Tensor strict_updated(const Tensor& x, const Subscript& subscript, const Tensor& update,
                      WriteOptions options) {
  const Strictness strictness{.rejects_with_value_error = true, .needs_exact_value = true};
  return updated_at(x, Place(subscript, x.shape(), options.mode, strictness), update, options);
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
