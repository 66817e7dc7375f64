#pragma once

#include "plan/plan.hpp"

namespace slicekit::cpu {

/// Words that one contiguous index array picks out of an axis.
struct DirectRun {
  byte* indexed;
  byte* dense;
  const byte* values;
  int64_t count;
  int64_t last_start;
  int64_t indexed_stride;
  int64_t dense_stride;
  int64_t word;
};

/// Reads, checks and uses each value in one loop, so that the waits for index, source and
/// destination overlap. It stops at a value outside 0 to `last_start`, and returns how many it did.
using DirectKernel = int64_t (*)(const DirectRun& run);

/// For int64 values, and a word of up to `kMaxWord` bytes.
DirectKernel direct_mover(int64_t word, Direction direction);

/// Null for the operations and index types that are too rare to have one.
DirectKernel direct_kernel(const Nest& block, Direction direction, DType index);

}  // namespace slicekit::cpu
