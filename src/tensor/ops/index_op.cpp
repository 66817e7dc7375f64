#include "tensor/ops/index_op.hpp"

#include "core/reductions.hpp"
#include "core/text.hpp"
#include "tensor/ops/indexing.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

Array with_errors_of(const OpIndex& op_index, FunctionRef<Array()> work) try {
  return work();
} catch (const IndexError& error) {
  if (op_index.strictness().rejects_with_value_error) throw ValueError(error.what());
  throw;
}

}  // namespace

Array IndexOp::infer(Arrays inputs) const {
  return with_errors_of(op_index_, [&] { return infer_unchecked(inputs); });
}

Array IndexOp::evaluate(Arrays inputs) const {
  return with_errors_of(op_index_, [&] { return evaluate_unchecked(inputs); });
}

std::optional<Array> IndexOp::static_view(const Array& array) const {
  if (!op_index_.is_basic() || op_index_.operand_count() > 0) return std::nullopt;
  return view_at(array, op_index_.index(array.shape(), {}));
}

OpIndex IndexOp::saved_index(Tensors inputs) const {
  std::vector<Tensor> operands;
  for (const Tensor& operand : operands_in(inputs))
    operands.push_back(op_index_.reads_values() ? copy_of(operand.detach()) : operand);
  return op_index_.kept().for_gradient(operands);
}

std::string IndexOp::options_text(Reduce reduce) const {
  return (reduce == Reduce::None ? "" : joined(", reduce=", name_of(reduce))) +
         (op_index_.mode() == Mode::Raise ? "" : joined(", mode=", name_of(op_index_.mode())));
}

}  // namespace slicekit
