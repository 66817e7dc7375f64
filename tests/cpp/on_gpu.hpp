#pragma once

#include <cstring>

#include "index/items.hpp"
#include "slicekit/slicekit.hpp"

namespace slicekit::testing {

inline constexpr Device kGpu{Device::Cuda};

/// The same values in the same layout, for an array that fills its memory.
inline Array on_gpu(const Array& array) {
  const Array memory = array.with_layout(0, Shape{array.size()}, Strides{array.dtype().size()});
  return copy_to(memory, kGpu).with_layout(0, array.shape(), array.strides());
}

inline Index on_gpu(Index index) {
  for (Item& item : index) {
    for (Array* array : arrays_in(item)) *array = on_gpu(*array);
  }
  return index;
}

inline Part on_gpu(const Part& part) {
  return {on_gpu(part.x), on_gpu(part.index),
          part.scale.transform([](const Array& scale) { return on_gpu(scale); }), part.options};
}

inline bool has_same_bits(const Array& a, const Array& b) {
  const Array first = copy_to(a, {});
  const Array second = copy_to(b, {});
  return a.dtype() == b.dtype() && a.shape() == b.shape() &&
         std::memcmp(first.bytes(), second.bytes(), first.size_in_bytes()) == 0;
}

}  // namespace slicekit::testing
