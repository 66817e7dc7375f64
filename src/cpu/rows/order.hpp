#pragma once

#include <vector>

#include "cpu/rows/drawer.hpp"

// What the order of a plan's targets allows, and how threads can share it. No target is ever
// shared, so a sum has the same bits for any number of threads.
namespace slicekit::cpu::rows {

/// True if the side has only segments, each of which has its own row.
bool are_segments_inside(const Side& side);

/// True if all targets lie inside, and their offsets never fall.
bool targets_ascend(const RowPlan& plan);

/// How many different rows of the target are written.
int64_t count_targets(const RowPlan& plan);

/// The first entry from `next` on that has another target than the one before it, or else `end`.
int64_t end_of_run(Drawer& drawer, int64_t next, int64_t end);

/// Where each of about `count` equal chunks of `entries` starts, and where the last ends. The
/// entries of each target must be together, and then stay so.
std::vector<int64_t> chunks_of_runs(Drawer& drawer, int64_t entries, int64_t count);

/// Ranges of targets that have about as many entries each, as far as a sample shows.
std::vector<Owned> owners_of(const RowPlan& plan, int64_t count);

/// For a write with windows: false if it is cheap to see that they put nothing in one place twice.
bool may_repeat(const TablePlan& plan);

}  // namespace slicekit::cpu::rows
