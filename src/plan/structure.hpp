#pragma once

#include "index/selection.hpp"

namespace slicekit {

/// Finds the plain loops in a table. An index array on the host that counts, as `arange` does
/// beside another array, becomes a walk. Axes at either end of the table along which no lookup
/// changes then leave it. The same elements stay selected, in the same order.
void find_structure(Selection& selection);

}  // namespace slicekit
