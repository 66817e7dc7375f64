#include "slicekit/array.hpp"

#include "core/layout.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"

namespace slicekit {

Array::Array(void* data, DType dtype, std::span<const int64_t> shape,
             std::span<const int64_t> strides, Access access, std::shared_ptr<void> owner)
    : data_(static_cast<byte*>(data)),
      dtype_(dtype),
      access_(access),
      size_(checked_size(shape, dtype)),
      shape_(shape.begin(), shape.end()),
      strides_(strides.begin(), strides.end()),
      owner_(std::move(owner)) {
  if (strides.size() != shape.size()) {
    fail<ValueError>("shape ", shape_, " needs ", rank(), " strides, but got ", strides.size());
  }
  if (data == nullptr && size_in_bytes() > 0) {
    fail<ValueError>("an array of shape ", shape_, " has no memory");
  }
}

Array Array::empty(const Shape& shape, DType dtype) {
  return allocate_array(shape, dtype, Contents::Any);
}

Strides Array::contiguous_strides(const Shape& shape, DType dtype) {
  checked_size(shape, dtype);
  Strides strides(shape.size(), dtype.size());
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

void Array::expect_dtype(DType dtype) const {
  if (dtype != dtype_) fail<TypeError>("the array holds ", dtype_, ", not ", dtype);
}

}  // namespace slicekit
