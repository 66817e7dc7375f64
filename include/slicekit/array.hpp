#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>

#include "slicekit/device.hpp"
#include "slicekit/dtype.hpp"
#include "slicekit/small_vector.hpp"

namespace slicekit {

inline constexpr int kMaxRank = 64;

/// A length that is not known, in shape inference and while tracing.
inline constexpr std::int64_t kUnknown = -1;

using Shape = SmallVector<std::int64_t, 8>;

/// Bytes, not elements, from one position on each axis to the next. Any sign.
using Strides = Shape;

enum class Access : std::uint8_t { ReadOnly, ReadWrite };

/// Elements in strided memory. Copies of an `Array` share that memory, as copies of a
/// `std::span` do, so `const Array&` does not make the elements constant: `Access` does.
class Array {
 public:
  /// Wraps the caller's memory, which needs no alignment on the host. `data` is the element at
  /// position zero on every axis. `owner`, if given, is kept for as long as any copy of the array.
  Array(void* data, DType dtype, std::span<const std::int64_t> shape,
        std::span<const std::int64_t> strides, Access access = Access::ReadWrite,
        std::shared_ptr<void> owner = nullptr, Device device = {});

  /// The same on the host with no checks, for a layout that another library has checked.
  struct Trusted {};
  Array(Trusted /*tag*/, void* data, DType dtype, int rank, const std::int64_t* shape,
        const std::int64_t* strides, Access access)
      : data_(static_cast<std::byte*>(data)), dtype_(dtype), access_(access) {
    std::int64_t* lengths = shape_.resize_for_overwrite(rank);
    std::int64_t* steps = strides_.resize_for_overwrite(rank);
    std::uint64_t size = 1;
    for (int axis = 0; axis < rank; ++axis) {
      size *= lengths[axis] = shape[axis];
      steps[axis] = strides[axis];
    }
    size_ = static_cast<std::int64_t>(size);
  }

  /// Wraps the caller's memory. A pointer to const gives a read-only array.
  template <class T>
  static Array wrap(T* data, const Shape& shape, const Strides& strides) {
    return {const_cast<std::remove_const_t<T>*>(data), DType::of<T>(), shape, strides,
            std::is_const_v<T> ? Access::ReadOnly : Access::ReadWrite};
  }

  /// Wraps the caller's memory, laid out in C order.
  template <class T>
  static Array wrap(T* data, const Shape& shape) {
    return wrap(data, shape, contiguous_strides(shape, DType::of<T>()));
  }

  /// A new C-contiguous array whose elements are not initialised.
  static Array empty(const Shape& shape, DType dtype);

  /// A new array with no axes.
  template <class T>
  static Array scalar(T value) {
    auto owner = std::make_shared<T>(value);
    T* data = owner.get();
    return {data, DType::of<T>(), {}, {}, Access::ReadWrite, std::move(owner)};
  }

  /// A new array with one axis.
  template <class T>
  static Array of(std::initializer_list<T> values) {
    Array array = empty({static_cast<std::int64_t>(values.size())}, DType::of<T>());
    std::uninitialized_copy(values.begin(), values.end(), array.template data<T>());
    return array;
  }

  /// A shape and a type with no memory, which stands for a future array in shape inference. Its
  /// lengths, and then its size, may be `kUnknown`.
  static Array placeholder(const Shape& shape, DType dtype);

  /// The strides of C order. Throws ValueError if the array's size would overflow.
  static Strides contiguous_strides(const Shape& shape, DType dtype);

  /// Other elements of the same memory, from `offset` bytes on.
  Array with_layout(std::int64_t offset, std::span<const std::int64_t> shape,
                    std::span<const std::int64_t> strides) const {
    return {data_ + offset, dtype_, shape, strides, access_, owner_, device_};
  }

  std::byte* bytes() const { return data_; }

  /// Throws TypeError unless `T` is the element type.
  template <class T>
  T* data() const {
    expect_dtype(DType::of<T>());
    return reinterpret_cast<T*>(data_);
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  int rank() const { return shape_.size(); }

  /// The number of elements.
  std::int64_t size() const { return size_; }
  std::int64_t size_in_bytes() const { return size_ * dtype_.size(); }
  Access access() const { return access_; }
  Device device() const { return device_; }
  bool is_placeholder() const { return is_placeholder_; }

  /// Empty for wrapped memory that was given no owner.
  const std::shared_ptr<void>& owner() const { return owner_; }

 private:
  void expect_dtype(DType dtype) const;

  std::byte* data_;
  DType dtype_;
  Access access_;
  Device device_;
  bool is_placeholder_ = false;
  std::int64_t size_;
  Shape shape_;
  Strides strides_;
  std::shared_ptr<void> owner_;
};

}  // namespace slicekit
