#pragma once

#include "cpu/indices.hpp"
#include "plan/plan.hpp"

namespace slicekit::cpu {

/// Runs the parts of one entry's block that lie inside, each as a block of its own. `offsets` lead
/// from the plan's start to the entry, but for what its terms add.
void run_cut_entry(const TablePlan& plan, int64_t entry, Offsets offsets, Ownership owned);

}  // namespace slicekit::cpu
