#pragma once

#include "plan/plan.hpp"

// Sums and products into narrow floats whose targets may repeat. Each target is widened once,
// combined with all its values in the index's order, and rounded once.
//
// The unit is a row: what one position of the index arrays and windows selects, so that two rows
// are either the same or apart. For `x[[7, 2, 7]] += v`, the target rows 7 and 2 get the numbers 0
// and 1. Those are their places in a buffer of float32, into which the rows of `v` are added at
// 0, 1, 0. The buffer grows with the targets that are touched, and never with the rest of x.
namespace slicekit::cpu::wide {

/// False if it is cheap to see that no target is written twice.
bool may_repeat(const TablePlan& plan);

/// Skips whatever lies outside the array. Returns false if there may have been any such thing.
bool reduce(const TablePlan& plan);

}  // namespace slicekit::cpu::wide
