#pragma once

#include <numeric>
#include <span>

#include "slicekit/array.hpp"

// Integers that are made on a device, or fetched from one.
namespace slicekit {

/// Each element's number in C order, on the host.
template <class T>
Array numbers_of(const Shape& shape) {
  Array numbers = Array::empty(shape, DType::of<T>());
  std::ranges::iota(std::span(numbers.data<T>(), numbers.size()), 0);
  return numbers;
}

/// The same as int64, on any device.
Array numbers_on(Device device, const Shape& shape);

/// The one element of an integer array; the highest int64 for a value beyond it.
std::int64_t integer_in(const Array& array);

}  // namespace slicekit
