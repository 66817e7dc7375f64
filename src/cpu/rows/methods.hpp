#pragma once

#include "plan/backend.hpp"
#include "plan/rows.hpp"

namespace slicekit::cpu::rows {

/// Skips each target that lies outside its array. Returns false if any position of any operand may
/// have been outside. It takes all its memory before it writes.
bool run(const RowPlan& plan);

Description describe(const RowPlan& plan);

}  // namespace slicekit::cpu::rows
