#pragma once

#include "plan/backend.hpp"

namespace slicekit::cpu {

/// Skips whatever lies outside the array. Returns false if there was any such thing.
bool run(const TablePlan& plan, const TableOptions& options);

Description describe(const TablePlan& plan);

}  // namespace slicekit::cpu
