#pragma once

#include "core/memory.hpp"
#include "plan/plan.hpp"

namespace slicekit::cpu {

/// A wide copy of a whole target of narrow floats, in which a reduction can work so that each
/// element is rounded only once.
class Mirror {
 public:
  /// True if the plan has so many short rows that going through all of the target costs less than
  /// finding totals for each row would. Sorted rows and those that share few targets cost less.
  static bool suits(const TablePlan& plan, const Array& target);

  /// A blank target is taken to hold zeros, and is not read.
  Mirror(const Array& target, DType wide, bool is_blank);

  const Array& array() const { return wide_; }

  /// Rounds the copy into the target. Unless that is blank, an element that has not changed is not
  /// written: it may be a NaN whose bits a cast would alter, or belong to another thread's call.
  void store() const;

 private:
  void for_each_piece(FunctionRef<void(int64_t first, int64_t count)> visit) const;

  const Array& target_;
  Array wide_;
  Scratch<byte> before_;  // What the copy rounded to at first, unless the target is blank.
};

}  // namespace slicekit::cpu
