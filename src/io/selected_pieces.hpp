#pragma once

#include "index/selection.hpp"
#include "io/interrupts.hpp"
#include "io/mapped_reader.hpp"
#include "slicekit/file.hpp"

namespace slicekit::io {

/// Calls `visit` with pieces that together are all of `selection` that lies inside `x`. Their
/// destinations are offsets into `out`, which has elements. It leaves out those that `mapped`, if
/// there is one, has read.
void for_selected_pieces(const FileArray& x, const Selection& selection, const Array& out,
                         Interrupts& interrupts, MappedReader* mapped,
                         FunctionRef<void(const Pieces&)> visit);

}  // namespace slicekit::io
