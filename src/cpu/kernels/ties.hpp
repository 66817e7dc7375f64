#pragma once

#include "core/basics.hpp"
#include "slicekit/dtype.hpp"

namespace slicekit::cpu {

/// Sets a byte of `ties` to 1 where a rival equals its extreme, and otherwise to 0. A NaN makes its
/// extreme a NaN, and so always ties.
void find_ties(DType dtype, const byte* rivals, const byte* extremes, int64_t count, byte* ties);

/// Clears each of `values`, which are of 4, 8 or 16 bytes, unless it ties.
void keep_ties(int64_t size, byte* values, const byte* ties, int64_t count);

}  // namespace slicekit::cpu
