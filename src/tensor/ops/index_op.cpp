#include "tensor/ops/index_op.hpp"

#include "core/reductions.hpp"
#include "core/text.hpp"
#include "tensor/ops/indexing.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

Array with_errors_of(const Place& place, FunctionRef<Array()> work) try {
  return work();
} catch (const IndexError& error) {
  if (place.strictness().rejects_with_value_error) throw ValueError(error.what());
  throw;
}

}  // namespace

Array IndexOp::infer(Arrays inputs) const {
  return with_errors_of(place_, [&] { return infer_unchecked(inputs); });
}

Array IndexOp::evaluate(Arrays inputs) const {
  return with_errors_of(place_, [&] { return evaluate_unchecked(inputs); });
}

std::optional<Array> IndexOp::static_view(const Array& array) const {
  if (!place_.is_basic() || place_.operand_count() > 0) return std::nullopt;
  return view_at(array, place_.index(array.shape(), {}));
}

Place IndexOp::saved_place(Tensors inputs) const {
  std::vector<Tensor> operands;
  for (const Tensor& operand : operands_in(inputs))
    operands.push_back(place_.reads_values() ? copy_of(operand.detach()) : operand);
  return place_.kept().for_gradient(operands);
}

std::string IndexOp::options_text(Reduce reduce) const {
  return (reduce == Reduce::None ? "" : joined(", reduce=", name_of(reduce))) +
         (place_.mode() == Mode::Raise ? "" : joined(", mode=", name_of(place_.mode())));
}

}  // namespace slicekit
