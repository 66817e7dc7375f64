#pragma once

#include "cpu/kernels/direct.hpp"

// The commonest table, one index array that picks single words, needs no list of offsets.
namespace slicekit::cpu {

/// Null if the plan is of any other kind.
DirectKernel direct_kernel(const TablePlan& plan);

/// Runs entries until a value needs the mode's rules. Returns how many, from the first on, need not
/// run again. With more than one thread some later ones have run too, so the plan must be a move.
int64_t run_directly(const TablePlan& plan, DirectKernel kernel, int threads);

/// The plan for the entries from `first` on.
TablePlan rest_of(TablePlan plan, int64_t first);

}  // namespace slicekit::cpu
