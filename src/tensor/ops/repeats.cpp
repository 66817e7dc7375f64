#include "tensor/ops/repeats.hpp"

#include <limits>

#include "core/text.hpp"
#include "tensor/ops/index_op.hpp"
#include "verbs/executor.hpp"
#include "verbs/integers.hpp"
#include "verbs/products.hpp"

namespace slicekit {
namespace {

class GroupsOp final : public IndexOp {
 public:
  using IndexOp::IndexOp;

  std::string text(Names inputs) const override {
    return joined("groups(", inputs[0], "[", op_index().text(operands_in(inputs)), "]",
                  options_text(), ")");
  }

 private:
  Array infer_unchecked(Arrays inputs) const override {
    return Array::placeholder(op_index().selected(inputs[0].shape(), operands_in(inputs)),
                              DType::Int64);
  }

  Array evaluate_unchecked(Arrays inputs) const override {
    Array numbers = numbers_on(compute_device(inputs[0]), infer_unchecked(inputs).shape());
    if (!op_index().may_repeat()) return numbers;
    // Only the places that are written are read, so the rest need not be cleared.
    const Array last = allocate_on(numbers.device(), inputs[0].shape(), DType::Int64);
    const Index index = op_index().index(last.shape(), operands_in(inputs));
    set(last, index, numbers, {.mode = op_index().mode()});
    return get(last, index, {op_index().mode(), Array::scalar(kDropped)});
  }
};

/// Its inputs are an array with the target's shape, what the targets held, and the values.
class SharesOp final : public IndexOp {
 public:
  SharesOp(OpIndex op_index, Reduce reduce) : IndexOp(std::move(op_index)), reduce_(reduce) {}

  std::string text(Names inputs) const override { return call_text("shares_of_extreme", inputs); }

 private:
  Array infer_unchecked(Arrays inputs) const override {
    Shape shape = inputs[1].shape();
    shape.insert(0, 2);
    return Array::placeholder(shape, inputs[1].dtype());
  }

  Array evaluate_unchecked(Arrays inputs) const override {
    const Array& before = inputs[1];
    const Index index = op_index().index(inputs[0].shape(), operands_in(inputs));
    const Mode mode = op_index().mode();
    Executor executor(compute_device(before));
    // Only the places that are written are read, so the rest need not be cleared.
    const auto reduced = [&](const Array& first, const Array& rest, DType dtype, Reduce how) {
      const Array all = executor.allocate(inputs[0].shape(), dtype);
      set(all, index, first, {.mode = mode});
      set(all, index, rest, {.reduce = how, .mode = mode});
      return get(all, index, {mode, Array::scalar(std::numeric_limits<double>::infinity())});
    };
    const Array extremes = reduced(before, inputs[2], before.dtype(), reduce_);
    const Array ties[] = {ties_of(before, extremes), ties_of(inputs[2], extremes)};
    const bool is_exact_in_float = before.dtype() == DType::Float32 && before.size() < (1 << 24);
    const DType real = is_exact_in_float ? DType::Float32 : DType::Float64;
    const Array counts =
        reduced(ties[0], executor.copied(ties[1], before.shape(), real), real, Reduce::Add);
    Array shares = executor.allocate(infer_unchecked(inputs).shape(), before.dtype());
    for (const int64_t side : {0, 1})
      set(shares, {side}, executor.binary(Binary::Divide, ties[side], counts));
    return shares;
  }

  Reduce reduce_;
};

}  // namespace

Tensor groups_of(const Form& form, const OpIndex& op_index) {
  return perform_at<GroupsOp>({form.zeros()}, op_index);
}

Tensor shares_of_extreme(const Form& form, const OpIndex& op_index, const Tensor& before,
                         const Tensor& values, Reduce reduce) {
  return perform_at<SharesOp>({form.zeros(), before.detach(), values.detach()}, op_index, reduce);
}

}  // namespace slicekit
