#pragma once

#include "plan/loops.hpp"
#include "slicekit/verbs.hpp"

// Kernels for rows that are listed on both sides. A row is some groups, such as the heads of
// attention, of `width` contiguous elements each.
namespace slicekit::cpu {

/// Consecutive entries that have one target.
struct Runs {
  const int64_t* targets;  ///< As offsets.
  const int64_t* ends;     ///< The entry after each run. The first starts at `first_entry`.
  int64_t count;
  int64_t listed;  ///< `targets` goes on this far, for prefetching.
  int64_t first_entry = 0;
  /// If set, the element that each target starts from, in place of what it holds.
  const byte* start = nullptr;
};

/// Each entry's row is at its position times `stride`. Offsets are positions with a stride of one.
struct Positions {
  const byte* values;  ///< They are int64, from the first entry on.
  int64_t listed;
  int64_t stride = 1;
  std::uint64_t last = ~std::uint64_t{0};
};

/// Each group's factor, from the first entry on, in the source's working type.
struct Scales {
  const byte* data;
  int64_t row_step;
  int64_t group_step;
};

struct Accumulation {
  byte* dst;
  const byte* src;
  Runs runs;
  Positions positions;
  Scales scales;
  Loop groups;
  int64_t width;
};

/// Combines the source's rows, times their scales, into the destination's, in order. A run is
/// combined in registers. It returns false, half done, at a position above the last.
using AccumulateKernel = bool (*)(const Accumulation& job);

/// Null for the types, reductions and instruction sets that have none.
AccumulateKernel accumulate_kernel(DType dst, DType src, Reduce reduce);

/// The first operand is the destination's side of `groups`.
struct RowPairs {
  const int64_t* first_rows;
  const int64_t* second_rows;
  int64_t count;
  int64_t listed;  ///< The lists go on this far, for prefetching.
  Loop groups;
  int64_t width;
};

/// Stores each group's sum of products, contiguously. It has the same bits on every instruction
/// set.
using DotKernel = void (*)(byte* sums, const byte* a, const byte* b, const RowPairs& rows);

/// For float32, float64 and the complex types.
DotKernel dot_kernel(DType dtype);

}  // namespace slicekit::cpu
