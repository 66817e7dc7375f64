// The operators that read, and the backward passes of those that only select.
#include <unordered_map>

#include "binding/arguments.hpp"
#include "binding/aten/invocation.hpp"
#include "binding/pytorch.hpp"
#include "verbs/operands.hpp"
#include "verbs/views.hpp"

namespace slicekit::python::aten {
namespace {

/// The result's strides follow those of x and of the index arrays.
bool advanced_index(Invocation& call) {
  const Array x = borrow(call.x());
  const Index items = items_of(call[1]);
  if (!has_c_strides(call.x())) return false;
  for (int i = 0; i < items.size(); ++i) {
    const Array* array = std::get_if<Array>(&items[i]);
    const bool has_order = array != nullptr && array->dtype() != DType::Bool && array->rank() > 1;
    if (has_order && !has_c_strides(call[1][i])) return false;
  }
  get(x, items, {}, call);
  return true;
}

bool index_select(Invocation& call) {
  const Array x = borrow(call.x());
  const int axis = call.axis(1, x.rank());
  Array rows = call.positions(2, x.shape()[axis]);
  require(rows.rank() == 1);
  get(x, at_axis(axis, std::move(rows)), {Mode::Clip}, call);
  return true;
}

bool gather(Invocation& call) {
  const Array x = borrow(call.x());
  const int axis = call.axis(1, x.rank());
  require_gain_along(call, x, axis);
  get(x, {Along{call.positions(2, x.shape()[axis]), axis, true}}, {Mode::Clip}, call);
  return true;
}

bool masked_select(Invocation& call) {
  const Array x = borrow(call.x());
  const Array mask = borrow(call[1], DType::Bool);
  Shape shape = x.shape();
  require(broadcast_into(shape, mask.shape()));
  require(!shape.empty(), "no axes");
  get(broadcast_view(x, shape), {broadcast_view(mask, shape)}, {}, call);
  return true;
}

/// The result is laid out as `empty_like` does with that format.
bool copy_like(Invocation& call, const Array& x, const Index& items, nb::handle format) {
  if (pytorch::is_contiguous_format(format) ||
      (pytorch::is_preserving(format) && has_c_strides(call.x()))) {
    get(x, items, {}, call);
  } else {
    get(x, items, call.adopt(pytorch::empty_like(call.x(), format)), {}, call);
  }
  return true;
}

bool flip(Invocation& call) {
  const Array x = borrow(call.x());
  Index items(x.rank(), Slice());
  for (const nb::handle dim : call[1]) {
    const int axis = axis_of(dim, x.rank());
    auto& step = std::get<Slice>(items[axis]).step;
    require(!std::exchange(step, -1));
    // PyTorch reverses long rows in vectors too.
    const bool is_row = x.strides()[axis] == x.dtype().size();
    call.require_gain(!is_row || x.shape()[axis] * x.dtype().size() < 32, x.size());
  }
  return copy_like(call, x, items, {});
}

bool strided_copy(Invocation& call) {
  return copy_like(call, borrow(call.x()), {}, call["memory_format"]);
}

/// The arguments are the gradient, the shape and the axis.
bool embed_at_axis(Invocation& call, Item item) {
  const Array gradient = borrow(call.x());
  const Shape shape = to_shape(call[1], false);
  const Index items = at_axis(call.axis(2, shape.size()), std::move(item));
  require(infer(shape, items, Mode::Raise).shape == gradient.shape());
  embed(gradient, shape, items, {}, call);
  return true;
}

bool slice_backward(Invocation& call) {
  const auto bound = [&](int position) { return nb::cast<int64_t>(call[position]); };
  require(bound(5) > 0);
  return embed_at_axis(call, Slice{bound(3), bound(4), bound(5)});
}

bool select_backward(Invocation& call) { return embed_at_axis(call, nb::cast<int64_t>(call[3])); }

bool embedding_backward(Invocation& call) {
  const Array gradient = borrow(call.x());
  const auto rows = nb::cast<int64_t>(call[2]);
  const auto padding_row = nb::cast<int64_t>(call[3]);
  const Array ids = call.positions(1, rows);
  require(!nb::cast<bool>(call[4]), "scale_grad_by_freq");
  require(gradient.dtype().kind() == DType::Kind::Floating, kElementType);
  Shape selected = ids.shape();
  selected.push_back(gradient.rank() > 0 ? gradient.shape().back() : 0);
  require(selected == gradient.shape());
  const Array table = embed(gradient, {rows, selected.back()}, {ids}, {.mode = Mode::Clip}, call);
  if (padding_row >= 0 && padding_row < rows)
    set(table, {padding_row}, broadcast_zeros({}, table.dtype()));
  return true;
}

}  // namespace

NativeKernel reading_kernel(std::string_view name) {
  static const std::unordered_map<std::string_view, NativeKernel> kernels{
      {"index.Tensor", advanced_index},
      {"index_select", index_select},
      {"gather", gather},
      {"masked_select", masked_select},
      {"flip", flip},
      {"clone", strided_copy},
      {"slice_backward", slice_backward},
      {"select_backward", select_backward},
      {"embedding_dense_backward", embedding_backward}};
  return kernels.contains(name) ? kernels.at(name) : nullptr;
}

}  // namespace slicekit::python::aten
