#pragma once

#include "cpu/targets.hpp"
#include "cpu/threads.hpp"

// What a binding offers to its tests and benchmarks.
namespace slicekit::testing {

using cpu::count_of_teams;
using cpu::force_threads;
using cpu::simd_targets;
using cpu::use_simd_target;

}  // namespace slicekit::testing
