#pragma once

#include <span>

#include "tensor/machine.hpp"

namespace slicekit {

/// A new contiguous copy of an array as `T`, for operations that are plain loops.
template <class T>
struct Flat : std::span<T> {
  explicit Flat(const Array& source)
      : array(Machine().copied(source, source.shape(), DType::of<T>())) {
    static_cast<std::span<T>&>(*this) = {array.data<T>(), static_cast<size_t>(array.size())};
  }

  Array as(DType dtype) const { return Machine().copied(array, array.shape(), dtype); }

  Array array;
};

}  // namespace slicekit
