#pragma once

#include "index/selection.hpp"

namespace slicekit {

/// Checks the values of a window with a step or lengths, as far as they are known. If all are, the
/// lookup gets a `Stretch` on the host for each start, in place of the window's own arrays.
void list_stretches(Lookup& lookup, Selection& selection);

/// For any lookup but a mask: int64 on the host, with the first position, the step and the count of
/// each start along one more axis. The others broadcast to the table.
Array stretches_of(const Lookup& lookup);

/// The same stretches on a GPU.
Array stretches_on(Device device, const Array& stretches);

}  // namespace slicekit
