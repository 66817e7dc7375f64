#pragma once

#include "cuda/work.hpp"

// The axes and terms of a `Work` as a kernel's parameter. resolver.hpp reads it.
namespace slicekit::cuda {

/// Some of the axes, with their iterations numbered in order.
struct Space {
  int64_t count = 1;
  Formula dst;
  Formula src;
  bool has_lookups = false;
};

/// A `Term`, in the space that has the table.
struct IndexArray {
  const byte* data = nullptr;
  DType dtype = DType::Int64;
  bool is_cut = false;  ///< It is a window whose elements are placed one by one, from `element`.
  Bounds bounds{};
  int64_t stride = 0;
  int64_t limit = 0;  ///< Positions, or starts of a window that is not cut, lie below it.
  Formula entry;
  Formula element;
};

template <int kArrays, int kCarries>
struct Lookups {
  int64_t* rejected;
  bool reads;
  int array_count = 0;
  const byte* flags = nullptr;
  Formula flag{};
  const int64_t* listed = nullptr;  ///< Offsets that move the source, by the number of the entry.
  Formula entry{};
  IndexArray arrays[kArrays]{};
  Carries<kCarries> carries{};
};

inline constexpr int kMostArrays = 8;
inline constexpr int kMostCarries = 88;  // They fill what 4 KiB of parameters leave.

struct Addressing : Lookups<kMostArrays, kMostCarries> {
  explicit Addressing(const Work& work) : Lookups{work.rejected, work.reads} {}

  /// The terms and flags go with the axes that hold the table. The term `last`, if any, is left out
  /// of `array_count` and stands just behind the others.
  Space add(const Work& work, std::span<const Axis> axes, int last = kNoWindow);

  /// The formula whose stride along each axis is `stride_of(axis)`.
  Formula add(std::span<const Axis> axes, FunctionRef<int64_t(const Axis&)> stride_of);
};

/// All the axes as one space, in a parameter so small that it is quick to launch.
struct Words {
  /// Empty if the work has too many index arrays or loops.
  static std::optional<Words> of(const Work& work);

  byte* dst;
  const byte* src;
  Constant fill;
  Space space;
  Lookups<3, 10> lookups;
};

}  // namespace slicekit::cuda
