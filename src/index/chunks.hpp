#pragma once

#include <span>
#include <vector>

#include "index/bounds.hpp"

namespace slicekit {

/// Consecutive elements of one window that lie in one chunk of the axis. They are what a window
/// from `position` with that step and count selects in the chunk alone, under `Mode::Edge`.
struct ChunkRun {
  int64_t entry;   ///< The window's number.
  int64_t offset;  ///< Of the first element, in the window.
  int64_t chunk;
  int64_t position;
  int64_t step;
  int64_t count;
};

/// The runs of all the windows, in order, without the elements that they leave out. Chunk `i` goes
/// from `edges[i]` up to `edges[i + 1]`, and none is empty.
std::vector<ChunkRun> runs_by_chunk(Mode mode, std::span<const Stretch> windows,
                                    std::span<const int64_t> edges);

}  // namespace slicekit
