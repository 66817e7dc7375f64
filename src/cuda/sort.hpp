#pragma once

#include "core/basics.hpp"

namespace slicekit::cuda {

/// Sorts `count` keys by `bits` bits from `first_bit` up, and keeps the order of equal ones. There
/// is room for as many behind them, and the result is the half that holds the sorted ones.
const std::uint64_t* sort_keys(std::uint64_t* keys, int64_t count, int first_bit, int bits);

}  // namespace slicekit::cuda
