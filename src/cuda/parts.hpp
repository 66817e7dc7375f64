#pragma once

#include "plan/rows.hpp"

// Writes whose value is a part, and their gradients. `Backend` describes these.
namespace slicekit::cuda {

bool takes(const RowPlan& plan);
bool run(const RowPlan& plan, const TableOptions& options);

}  // namespace slicekit::cuda
