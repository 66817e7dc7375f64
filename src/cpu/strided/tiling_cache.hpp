#pragma once

#include "cpu/strided/tiling.hpp"

namespace slicekit::cpu {

/// Programs repeat the form of a slice, at one address or another, and preparing its best kernel
/// takes longer than a small one does. So each thread keeps the tilings of a few recent forms.
///
/// Null for a form that is new, or too large to gain. The result is valid until the next call.
const Tiling* cached_tiling(const Nest& nest);

/// The kernel for tiles of any size whose columns step as the innermost loop of this move does. It
/// is valid until the next call.
const Kernel& row_kernel(const Nest& nest);

/// False if `cached_tiling` never gives one for this nest.
bool may_be_kept(const Nest& nest);

}  // namespace slicekit::cpu
