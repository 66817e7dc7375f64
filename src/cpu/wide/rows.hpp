#pragma once

#include "plan/plan.hpp"

namespace slicekit::cpu::wide {

/// Some rows, as offsets from the start of `Rows::row` in the target and in the value.
struct RowBatch {
  int64_t src_of(int64_t row) const { return src ? src[row] : src_first + row * src_step; }

  int64_t count;
  const int64_t* dst;
  const int64_t* src;  ///< Null if they are evenly spaced, by the next two.
  int64_t src_first = 0;
  int64_t src_step = 0;
};

/// A write's table, with each position of a window as an entry of its own.
class Rows {
 public:
  static constexpr int64_t kLongestBatch = 512;

  explicit Rows(const TablePlan& plan);

  /// The loops over one row.
  const Nest& row() const { return row_; }

  /// In one iteration of the outer loops, if none lies outside.
  int64_t count() const { return positions_.entries * iterations(positions_.uncut.loops); }

  /// Visits them in the index's order. Returns false if any may have been outside.
  bool for_each_batch(FunctionRef<void(RowBatch)> visit) const;

 private:
  TablePlan positions_;  // Its block has only the loops of the windows.
  Nest row_;
};

}  // namespace slicekit::cpu::wide
