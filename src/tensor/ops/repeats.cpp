#include "tensor/ops/repeats.hpp"

#include <limits>
#include <numeric>

#include "core/text.hpp"
#include "tensor/ops/function.hpp"
#include "tensor/ops/index_op.hpp"

namespace slicekit {
namespace {

class GroupsOp final : public IndexOp {
 public:
  using IndexOp::IndexOp;

  std::string text(Names inputs) const override {
    return joined("groups(", inputs[0], "[", place().text(operands_in(inputs)), "]",
                  options_text(Reduce::None), ")");
  }

 private:
  Array infer_unchecked(Arrays inputs) const override {
    return Array::placeholder(place().selected(inputs[0].shape(), operands_in(inputs)),
                              DType::Int64);
  }

  Array evaluate_unchecked(Arrays inputs) const override {
    Array numbers = numbers_on(worker_of(inputs[0]), infer_unchecked(inputs).shape());
    if (!place().may_repeat()) return numbers;
    // Only the places that are written are read, so the rest need not be cleared.
    const Array last = allocate_on(numbers.device(), inputs[0].shape(), DType::Int64);
    const Index index = place().index(last.shape(), operands_in(inputs));
    set(last, index, numbers, {.mode = place().mode()});
    return get(last, index, {place().mode(), Array::scalar(kDropped)});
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
  Machine machine(worker_of(before));
  const auto reduced = [&](const Array& first, const Array& rest, DType dtype, Reduce how) {
    const Array all = machine.copied(first, shape, dtype);
    set(reshaped(all, {all.size()}), groups, rest, {.reduce = how, .mode = Mode::Drop});
    return reshaped(all, {all.size()});
  };
  const Array extremes =
      get(reduced(before, inputs[2], before.dtype(), reduce), groups, {Mode::Drop});
  // A NaN makes the extreme of its group a NaN, and so always ties with it.
  const auto ties_of = [&](const Array& rivals) {
    return machine.binary(Binary::Add, machine.binary(Binary::Equal, rivals, extremes),
                          machine.binary(Binary::NotEqual, rivals, rivals));
  };
  const Array ties[] = {ties_of(before), ties_of(inputs[2])};
  const bool is_exact_in_float = before.dtype() == DType::Float32 && before.size() < (1 << 24);
  const DType real = is_exact_in_float ? DType::Float32 : DType::Float64;
  const Array counts =
      get(reduced(ties[0], machine.copied(ties[1], shape, real), real, Reduce::Add), groups,
          {Mode::Drop, Array::scalar(std::numeric_limits<double>::infinity())});
  Array shares = machine.allocate(twice(shape), before.dtype());
  for (const int64_t side : {0, 1})
    set(shares, {side}, machine.binary(Binary::Divide, ties[side], counts));
  return shares;
}

}  // namespace

Array reshaped(const Array& array, const Shape& shape) {
  return array.with_layout(0, shape, Array::contiguous_strides(shape, array.dtype()));
}

Array numbers_on(Device device, const Shape& shape) {
  // So few numbers reach a GPU without a wait. More are made there, as rows of that many.
  constexpr int64_t kRow = 128;
  const int64_t count = Array::placeholder(shape, DType::Int64).size();
  if (device.is_host() || count <= kRow) {
    const Array numbers = Array::empty(shape, DType::Int64);
    std::iota(numbers.data<int64_t>(), numbers.data<int64_t>() + count, 0);
    return moved_to(numbers, device);
  }
  Machine machine(device);
  const Array rows = numbers_on(device, {ceil_div(count, kRow), 1});
  const Array numbers =
      machine.copied(numbers_on(device, {kRow}), {rows.size(), kRow}, DType::Int64);
  machine.copy(numbers, machine.binary(Binary::Multiply, rows, Array::scalar(kRow)), Reduce::Add);
  return reshaped(numbers, shape);
}

Tensor groups_of(const Form& form, const Place& place) {
  return perform_at<GroupsOp>({form.zeros()}, place);
}

Tensor overwritten(const Tensor& groups) {
  return perform_function("overwritten", groups.shape(), DType::Bool, {groups}, [](Arrays inputs) {
    const Device device = worker_of(inputs);
    return Machine(device).binary(Binary::NotEqual, inputs[0],
                                  numbers_on(device, inputs[0].shape()));
  });
}

Tensor shares_of_extreme(const Tensor& groups, const Tensor& before, const Tensor& values,
                         Reduce reduce) {
  return perform_function("shares_of_extreme", twice(before.shape()), before.dtype(),
                          {groups, before, values},
                          [reduce](Arrays inputs) { return evaluate_shares(inputs, reduce); });
}

}  // namespace slicekit
