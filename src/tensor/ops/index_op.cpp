#include "tensor/ops/index_op.hpp"

#include "core/reductions.hpp"
#include "core/text.hpp"
#include "tensor/ops/indexing.hpp"
#include "verbs/operands.hpp"
#include "verbs/part.hpp"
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

OpIndex saved_for_gradient(const OpIndex& op_index, Tensors operands) {
  const auto saved = [&](const Tensor& operand) {
    return op_index.reads_values() ? copy_of(operand.detach()) : operand;
  };
  return op_index.kept().for_gradient(mapped(operands, saved));
}

Array IndexOp::naming_side(Arrays inputs, FunctionRef<Array()> verb) const try {
  return verb();
} catch (const IndexError&) {
  return on_side(op_index_.strictness().side, [] -> Array { throw; });
} catch (const ValueError&) {
  // The fault may be the value's. If it is the index's, this finds it again.
  if (op_index_.strictness().side != nullptr)
    op_index_.selected(inputs[0].shape(), operands_in(inputs));
  throw;
}

void IndexOp::check_write(Arrays inputs, const Array& x, const Array& value, Reduce reduce) const {
  if (op_index_.strictness().needs_exact_value && value.dtype() != x.dtype())
    fail<ValueError>("the update must hold ", x.dtype(), ", but holds ", value.dtype());
  check_types(x.dtype(), value.dtype(), reduce);
  op_index_.selected(x.shape(), operands_in(inputs), &value);
}

std::string IndexOp::options_text(const WriteOptions& options) const {
  return joined(
      options.reduce == Reduce::None ? "" : joined(", reduce=", name_of(options.reduce)),
      options.include_self ? "" : ", include_self=False",
      op_index_.mode() == Mode::Raise ? "" : joined(", mode=", name_of(op_index_.mode())));
}

}  // namespace slicekit
