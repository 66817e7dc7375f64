#pragma once

#include "plan/nest.hpp"
#include "slicekit/array.hpp"

namespace slicekit::cpu {

/// Fills the C-contiguous `out` in one pass: `nest` writes its part, and every other byte comes
/// from `background`, which is laid out as `out` is, or is zero if that is null.
void overlay(const Nest& nest, const Array& out, const byte* background);

/// Sets every byte of the C-contiguous `out` to zero.
void clear(const Array& out);

}  // namespace slicekit::cpu
