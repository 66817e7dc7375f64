#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/basics.hpp"
#include "slicekit/array.hpp"

namespace slicekit {

/// Throws the ValueError for a shape that `checked_size` refuses.
[[noreturn]] void reject_shape(std::span<const int64_t> shape, DType dtype);

/// The number of elements. Throws ValueError for a negative length, too many axes, or a size in
/// bytes that does not fit 63 bits.
inline int64_t checked_size(std::span<const int64_t> shape, DType dtype) {
  int64_t size = 1;
  int64_t bytes = 0;
  bool is_empty = false;
  for (const int64_t length : shape) {
    if (length <= 0) [[unlikely]] {
      // The other lengths must still fit, because the strides are made of them.
      is_empty = true;
      if (length < 0) reject_shape(shape, dtype);
    } else if (__builtin_mul_overflow(size, length, &size)) {
      reject_shape(shape, dtype);
    }
  }
  if (shape.size() > kMaxRank || __builtin_mul_overflow(size, dtype.size(), &bytes))
    reject_shape(shape, dtype);
  return is_empty ? 0 : size;
}

inline bool is_known(const Shape& shape) { return std::ranges::count(shape, kUnknown) == 0; }

/// False only if the lengths, or the shapes, differ whatever their unknown parts turn out to be.
inline bool may_equal(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }
inline bool may_equal(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](int64_t p, int64_t q) { return may_equal(p, q); });
}

/// NumPy's broadcasting, into `shape`. Returns false, and leaves it as it was, if there is none.
bool broadcast_into(Shape& shape, const Shape& other);

/// The addresses from an array's lowest byte up to, but not including, the one past its highest.
struct Extent {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  bool overlaps(Extent other) const { return begin < other.end && other.begin < end; }
};

Extent extent_of(const Array& array);

bool is_contiguous(const Array& array);

/// False if the axes nest, which is so for whatever slicing and transposing can make.
bool may_overlap_itself(const Array& array);

/// The same memory with each broadcast axis cut to length one.
Array without_repeats(const Array& array);

/// A C-contiguous array for planning, whose memory must not be touched.
Array layout_only(const Shape& shape, DType dtype);

/// The inverse of `without_repeats`.
Array broadcast_view(const Array& array, const Shape& shape);

/// The stride that `array` has on `axis` once it is broadcast to `rank` axes.
inline int64_t broadcast_stride(const Array& array, int axis, int rank) {
  const int own = axis + array.rank() - rank;
  return own < 0 || array.shape()[own] == 1 ? 0 : array.strides()[own];
}

}  // namespace slicekit
