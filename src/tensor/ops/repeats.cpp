#include "tensor/ops/repeats.hpp"

#include <limits>

#include "core/text.hpp"
#include "tensor/ops/function.hpp"
#include "tensor/ops/index_op.hpp"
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

Shape twice(Shape shape) {
  shape.insert(0, 2);
  return shape;
}

/// `inputs` are the groups, what the targets held, and the values. A group's extreme and its count
/// of ties are kept at the place of its last element.
Array evaluate_shares(Arrays inputs, Reduce reduce) {
  const Index groups{inputs[0]};
  const Array& before = inputs[1];
  const Shape& shape = before.shape();
  Executor executor(compute_device(before));
  const auto reduced = [&](const Array& first, const Array& rest, DType dtype, Reduce how) {
    const Array all = executor.copied(first, shape, dtype);
    set(reshaped(all, {all.size()}), groups, rest, {.reduce = how, .mode = Mode::Drop});
    return reshaped(all, {all.size()});
  };
  const Array extremes =
      get(reduced(before, inputs[2], before.dtype(), reduce), groups, {Mode::Drop});
  const Array ties[] = {ties_of(before, extremes), ties_of(inputs[2], extremes)};
  const bool is_exact_in_float = before.dtype() == DType::Float32 && before.size() < (1 << 24);
  const DType real = is_exact_in_float ? DType::Float32 : DType::Float64;
  const Array counts =
      get(reduced(ties[0], executor.copied(ties[1], shape, real), real, Reduce::Add), groups,
          {Mode::Drop, Array::scalar(std::numeric_limits<double>::infinity())});
  Array shares = executor.allocate(twice(shape), before.dtype());
  for (const int64_t side : {0, 1})
    set(shares, {side}, executor.binary(Binary::Divide, ties[side], counts));
  return shares;
}

}  // namespace

Tensor groups_of(const Form& form, const OpIndex& op_index) {
  return perform_at<GroupsOp>({form.zeros()}, op_index);
}

Tensor shares_of_extreme(const Tensor& groups, const Tensor& before, const Tensor& values,
                         Reduce reduce) {
  return perform_function("shares_of_extreme", twice(before.shape()), before.dtype(),
                          {groups, before, values},
                          [reduce](Arrays inputs) { return evaluate_shares(inputs, reduce); });
}

}  // namespace slicekit
