#pragma once

#include "io/interrupts.hpp"

namespace slicekit::io {

/// Pieces that are still to be read, by their numbers.
struct Backlog {
  bool is_empty() const { return begin == end; }

  int64_t begin = 0;
  int64_t end = 0;
};

/// Shares `count` pieces among threads, each of which takes as long as a plain copy of `cost`
/// bytes. `work` makes some progress on its backlog, and returns once interrupts are due. It may
/// throw.
///
/// The caller is asked between the rounds. So its signal handlers never run inside a team, and no
/// thread is left to stop when one of them throws.
void work_in_rounds(int64_t count, double cost, Interrupts& interrupts,
                    FunctionRef<void(Backlog&)> work);

}  // namespace slicekit::io
