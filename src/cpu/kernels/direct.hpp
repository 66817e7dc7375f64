#pragma once

#include "plan/plan.hpp"

namespace slicekit::cpu {

/// A contiguous index array, and the axis that it looks up.
struct DirectArray {
  const byte* values;
  int64_t last_start;
  int64_t stride;
};

/// Words that a few index arrays of one type pick out.
struct DirectRun {
  static constexpr int kMostArrays = 3;

  byte* indexed;
  byte* dense;
  int64_t count;
  int64_t indexed_step;  ///< From one entry to the next, besides what the arrays add.
  int64_t dense_stride;
  int64_t word;
  DirectArray arrays[kMostArrays];
  /// Memory that the next run will need, and how much more of it to ask for at each entry.
  const byte* next;
  int64_t next_step;
  /// Short rows make one run: `indexed` jumps after every so many entries. Zero if it never does.
  int64_t period;
  int64_t jump;
  int64_t phase;  ///< The entries of the first period that lie before the run.
};

/// Reads, checks and uses each value in one loop, so that the waits for index, source and
/// destination overlap. It stops at a value outside 0 to `last_start`, and returns how many it did.
using DirectKernel = int64_t (*)(const DirectRun& run);

/// For int64 values, and a word of any size.
DirectKernel direct_mover(int64_t word, Direction direction);

/// Null for the operations and index types that are too rare to have one. It serves any run that
/// has the strides and bounds of `like`.
DirectKernel direct_kernel(const Nest& block, Direction direction, DType index, int arrays,
                           const DirectRun& like);

/// For uint8 values that read a table of bytes, which stays in registers. Null without the
/// instructions.
DirectKernel byte_table_reader();

}  // namespace slicekit::cpu
