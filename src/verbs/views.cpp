#include "verbs/views.hpp"

#include <algorithm>
#include <complex>
#include <cstdlib>

#include "core/layout.hpp"
#include "plan/plan.hpp"

namespace slicekit {
namespace {

/// The position of the element at `address`. The axes nest, so they are like the digits of a
/// number.
Shape position_at(const Array& base, const byte* address) {
  SmallVector<int, 8> axes;
  for (int axis = 0; axis < base.rank(); ++axis) {
    if (base.shape()[axis] > 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, std::greater(), [&](int axis) { return std::abs(base.strides()[axis]); });
  auto offset =
      static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(address) - extent_of(base).begin);
  Shape position(base.rank(), 0);
  for (const int axis : axes) {
    const int64_t stride = base.strides()[axis];
    const int64_t digit = offset / std::abs(stride);
    offset %= std::abs(stride);
    position[axis] = stride > 0 ? digit : base.shape()[axis] - 1 - digit;
  }
  return position;
}

Slice slice_of(int64_t start, int64_t step, int64_t count) {
  const int64_t stop = start + (count - 1) * step + (step > 0 ? 1 : -1);
  return {start, stop < 0 ? std::nullopt : std::optional(stop),
          step == 1 ? std::nullopt : std::optional(step)};
}

}  // namespace

Array broadcast_zeros(const Shape& shape, DType dtype) {
  static constexpr byte kZeros[sizeof(std::complex<double>)] = {};
  const Strides strides(shape.size(), 0);
  if (dtype.size() <= int64_t{sizeof(kZeros)})
    return {const_cast<byte*>(kZeros), dtype, shape, strides, Access::ReadOnly};
  const Array zero = Array::empty({}, dtype);
  std::fill_n(zero.bytes(), dtype.size(), byte{0});
  return zero.with_layout(0, shape, strides);
}

Array reshaped(const Array& array, const Shape& shape) {
  return array.with_layout(0, shape, Array::contiguous_strides(shape, array.dtype()));
}

Array view_at(const Array& array, const Index& index) {
  const Selection selection = resolve(array.shape(), index, Mode::Raise,
                                      [](const Array& /*mask*/) { return MaskTotals(); });
  return array.is_placeholder() ? Array::placeholder(selection.shape, array.dtype())
                                : view_of(array, selection);
}

Index index_of_view(const Array& base, const Array& view) {
  // An empty view's address says nothing, but empty index arrays can have any shape.
  if (view.size() == 0) return Index(base.rank(), broadcast_zeros(view.shape(), DType::Int64));
  const Shape origin = position_at(base, view.bytes());
  Index index;
  int axis = 0;
  for (int i = 0; i < view.rank(); ++i) {
    if (view.shape()[i] == 1) {
      index.emplace_back(new_axis);
      continue;
    }
    const Shape next = position_at(base, view.bytes() + view.strides()[i]);
    for (; next[axis] == origin[axis]; ++axis) index.emplace_back(origin[axis]);
    index.emplace_back(slice_of(origin[axis], next[axis] - origin[axis], view.shape()[i]));
    ++axis;
  }
  for (; axis < base.rank(); ++axis) index.emplace_back(origin[axis]);
  return index;
}

}  // namespace slicekit
