#pragma once

#include "cpu/table/indices.hpp"
#include "cpu/threads.hpp"
#include "plan/plan.hpp"

// How threads share a table. Where the order of the entries is free, they split them. Otherwise
// they split the outer loops, or else the target: each thread owns a range of one indexed axis and
// applies, in order, the entries that fall in it. No two threads then write one place, and a sum
// has the same bits for any number of them.
namespace slicekit::cpu {

/// How many threads should share the table, if running it once costs `cost`, as `Tiling::cost`
/// counts.
int table_threads(const TablePlan& plan, double cost);

Ownership owned_by(const TablePlan& plan, Share share);

/// Finding an entry takes, for each of its terms, as long as a plain copy takes to read and write
/// this much.
inline constexpr double kEntryCost = 48;

}  // namespace slicekit::cpu
