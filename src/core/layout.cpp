#include "core/layout.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"

namespace slicekit {

void reject_shape(std::span<const int64_t> shape, DType dtype) {
  if (shape.size() > kMaxRank) {
    fail<ValueError>("an array has at most ", kMaxRank, " axes, but the shape has ", shape.size());
  }
  const auto negative = std::ranges::find_if(shape, [](int64_t length) { return length < 0; });
  if (negative != shape.end()) {
    fail<ValueError>("negative length ", *negative, " for axis ", negative - shape.begin(),
                     " is not allowed");
  }
  fail<ValueError>("array is too big: the size of ", dtype, " with shape ",
                   Shape(shape.begin(), shape.end()), " overflows 64 bits");
}

bool broadcast_into(Shape& shape, const Shape& other) {
  Shape common = shape;
  while (common.size() < other.size()) common.insert(0, 1);
  for (int i = 0; i < other.size(); ++i) {
    int64_t& length = common[common.size() - other.size() + i];
    if (other[i] == 1) continue;
    if (length != 1 && !may_equal(length, other[i])) return false;
    if (length == 1 || length == kUnknown) length = other[i];
  }
  shape = common;
  return true;
}

Extent extent_of(const Array& array) {
  if (array.size_in_bytes() == 0) return {};
  const auto first = reinterpret_cast<std::uintptr_t>(array.bytes());
  Extent extent{first, first + array.dtype().size()};
  for (int axis = 0; axis < array.rank(); ++axis) {
    const int64_t reach = (array.shape()[axis] - 1) * array.strides()[axis];
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

bool is_contiguous(const Array& array) {
  int64_t expected = array.dtype().size();
  for (int axis = array.rank() - 1; axis >= 0; --axis) {
    if (array.shape()[axis] != 1 && array.strides()[axis] != expected) return false;
    expected *= array.shape()[axis];
  }
  return true;
}

bool may_overlap_itself(const Array& array) {
  if (is_contiguous(array) || array.size_in_bytes() == 0) return false;
  SmallVector<std::pair<int64_t, int64_t>, kMaxRank> axes;
  for (int axis = array.rank() - 1; axis >= 0; --axis) {
    const int64_t length = array.shape()[axis];
    if (length > 1) axes.emplace_back(std::abs(array.strides()[axis]), length);
  }
  std::sort(axes.begin(), axes.end());
  int64_t inner_bytes = array.dtype().size();
  for (const auto& [stride, length] : axes) {
    if (stride < inner_bytes) return true;
    inner_bytes += stride * (length - 1);
  }
  return false;
}

Array broadcast_view(const Array& array, const Shape& shape) {
  Strides strides;
  for (int axis = 0; axis < shape.size(); ++axis)
    strides.push_back(broadcast_stride(array, axis, shape.size()));
  return array.with_layout(0, shape, strides);
}

Array layout_only(const Shape& shape, DType dtype) {
  // It is aligned as a real result is, because a GPU chooses its kernel by that.
  alignas(kCacheLine) static byte nowhere;
  return {&nowhere, dtype, shape, Array::contiguous_strides(shape, dtype), Access::ReadOnly};
}

Array without_repeats(const Array& array) {
  Shape shape = array.shape();
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.strides()[axis] == 0) shape[axis] = std::min<int64_t>(shape[axis], 1);
  }
  return array.with_layout(0, shape, array.strides());
}

}  // namespace slicekit
