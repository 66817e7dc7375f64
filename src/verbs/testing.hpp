#pragma once

#include "cpu/strided/residence.hpp"
#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "verbs/bands.hpp"

// What a binding offers to its tests and benchmarks.
namespace slicekit::testing {

using cpu::count_of_teams;
using cpu::force_streaming;
using cpu::force_threads;
using cpu::simd_targets;
using cpu::use_simd_target;
using slicekit::force_bands;

}  // namespace slicekit::testing
