#include "slicekit/array.hpp"

#include <algorithm>

#include "core/layout.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"

namespace slicekit {

namespace {

/// A misaligned access would break the whole CUDA context.
void require_alignment(const Array& array) {
  const DType dtype = array.dtype();
  if (dtype.kind() == DType::Kind::Bits || array.size() == 0) return;
  auto bits = reinterpret_cast<std::uintptr_t>(array.bytes());
  for (int axis = 0; axis < array.rank(); ++axis)
    bits |= array.shape()[axis] > 1 ? array.strides()[axis] : 0;
  if (bits % (dtype.kind() == DType::Kind::Complex ? dtype.size() / 2 : dtype.size()) != 0) {
    fail<ValueError>("an array of ", dtype, " on a GPU must be aligned to its elements");
  }
}

}  // namespace

Array::Array(void* data, DType dtype, std::span<const int64_t> shape,
             std::span<const int64_t> strides, Access access, std::shared_ptr<void> owner,
             Device device)
    : data_(static_cast<byte*>(data)),
      dtype_(dtype),
      access_(access),
      device_(device),
      size_(checked_size(shape, dtype)),
      owner_(std::move(owner)) {
  const auto rank = static_cast<int>(shape.size());
  if (strides.size() != shape.size())
    fail<ValueError>("an array with ", rank, " axes needs as many strides, but got ",
                     strides.size());
  int64_t* lengths = shape_.resize_for_overwrite(rank);
  int64_t* steps = strides_.resize_for_overwrite(rank);
  for (int axis = 0; axis < rank; ++axis) {
    lengths[axis] = shape[axis];
    steps[axis] = strides[axis];
  }
  if (!device.is_host()) require_alignment(*this);
  if (data == nullptr && size_in_bytes() > 0) {
    fail<ValueError>("an array of shape ", shape_, " has no memory");
  }
}

Array Array::empty(const Shape& shape, DType dtype) {
  return allocate_array(shape, dtype, Contents::Any);
}

Array Array::placeholder(const Shape& shape, DType dtype) {
  Shape known = shape;
  std::ranges::replace(known, kUnknown, 0);
  byte unused{};
  Array array(&unused, dtype, known, Strides(shape.size(), 0), Access::ReadOnly);
  array.data_ = nullptr;
  array.is_placeholder_ = true;
  array.shape_ = shape;
  if (!is_known(shape)) array.size_ = kUnknown;
  return array;
}

Strides Array::contiguous_strides(const Shape& shape, DType dtype) {
  checked_size(shape, dtype);
  Strides strides;
  int64_t* steps = strides.resize_for_overwrite(shape.size());
  int64_t step = dtype.size();
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    steps[axis] = step;
    step *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

void Array::expect_dtype(DType dtype) const {
  if (dtype != dtype_) fail<TypeError>("the array holds ", dtype_, ", not ", dtype);
}

}  // namespace slicekit
