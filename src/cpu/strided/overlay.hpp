#pragma once

#include "plan/nest.hpp"
#include "slicekit/array.hpp"

namespace slicekit::cpu {

/// Fills the C-contiguous `out` in one pass: `nest` writes its part, and every other byte comes
/// from `background`, which is laid out as `out` is, or is zero if that is null.
void overlay(const Nest& nest, const Array& out, const byte* background);

/// The background alone, for a table to write over.
void paint(const Array& out, const byte* background);

}  // namespace slicekit::cpu
