#pragma once

#include "cpu/table/indices.hpp"
#include "plan/plan.hpp"

namespace slicekit::cpu {

/// Visits the parts of one entry's block that lie inside, each as a block of its own. `offsets`
/// lead from the plan's start to the entry, but for what its terms add.
void for_each_part_inside(const TablePlan& plan, int64_t entry, Offsets offsets, Ownership owned,
                          FunctionRef<void(const Nest&)> visit);

}  // namespace slicekit::cpu
