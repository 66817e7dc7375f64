#pragma once

#include "core/memory.hpp"
#include "cpu/kernels/direct.hpp"
#include "cpu/kernels/listed_shuffles.hpp"

namespace slicekit::cpu {

/// Reads the same columns of many rows. Where neighbouring entries pick small words that lie close
/// together, as in a resize, one byte shuffle moves several of them.
class RowShuffle {
 public:
  /// `row` is a whole row of a read with one index array, and `term` is that array's.
  RowShuffle(const DirectRun& row, const Term& term);

  /// The first entries of each row, which it moves. Zero if that would gain nothing.
  int64_t entries() const { return entries_; }

  void run(const DirectRun& row) const { runner_(steps_, row.dense, row.indexed, row.next); }

 private:
  bool try_adding_step(std::span<const int64_t> offsets, int64_t word, int64_t axis_bytes);

  StepRunner runner_ = step_runner();
  Scratch<ShuffleStep> steps_;
  int64_t entries_ = 0;
};

}  // namespace slicekit::cpu
