#pragma once

#include "io/interrupts.hpp"
#include "io/pieces.hpp"
#include "slicekit/file.hpp"

namespace slicekit::io {

/// Merges neighbouring pieces into ranges, reads those in parallel, and puts the pieces in `out`.
void read_ranges(const File& file, const Pieces& pieces, byte* out, Interrupts& interrupts);

struct ReadCount {
  int64_t ranges = 0;
  int64_t bytes = 0;
};

/// Adds what `read_ranges` would do on one thread.
void count_ranges(const Pieces& pieces, ReadCount& count, Interrupts& interrupts);

}  // namespace slicekit::io
