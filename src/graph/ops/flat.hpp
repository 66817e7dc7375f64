#pragma once

#include <span>

#include "tensor/machine.hpp"

namespace slicekit {

/// A new contiguous copy of an array, on the host and as `T`, for operations that are plain loops.
template <class T>
struct Flat : std::span<T> {
  explicit Flat(const Array& source)
      : array(Machine().copied(moved_to(source, {}), source.shape(), DType::of<T>())),
        home(worker_of(source)) {
    static_cast<std::span<T>&>(*this) = {array.data<T>(), static_cast<size_t>(array.size())};
  }

  /// A copy on the device that the source was on.
  Array as(DType dtype) const { return as(dtype, home); }
  Array as(DType dtype, Device device) const {
    return moved_to(Machine().copied(array, array.shape(), dtype), device);
  }

  Array array;
  Device home;
};

}  // namespace slicekit
