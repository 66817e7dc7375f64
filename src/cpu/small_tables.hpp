#pragma once

#include "plan/plan.hpp"

namespace slicekit::cpu {

/// Does a move that is over before threads and kernels could be chosen for it. Returns false, and
/// has written nothing, for any other plan, and where an entry needs the mode's rules.
bool try_small_table(const TablePlan& plan);

/// The name of what `try_small_table` would run, or null.
const char* small_table_kernel(const TablePlan& plan);

}  // namespace slicekit::cpu
