#pragma once

#include "core/basics.hpp"

namespace slicekit::cuda {

/// Sorts `count` keys by `bits` bits from `first_bit` up, and keeps the order of equal ones. The
/// result is whichever of `keys` and `spare`, which is as long, holds the sorted ones.
const std::uint64_t* sort_keys(std::uint64_t* keys, std::uint64_t* spare, int64_t count,
                               int first_bit, int bits);

}  // namespace slicekit::cuda
