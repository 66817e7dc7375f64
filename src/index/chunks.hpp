#pragma once

#include <span>
#include <vector>

#include "index/bounds.hpp"

namespace slicekit {

/// Consecutive elements of one window that lie in one chunk of the axis. They are what a window
/// from `position` with that step and count selects under `Mode::Edge`.
struct ChunkRun {
  int64_t entry;   ///< The window's number.
  int64_t offset;  ///< Of the first element, in the window.
  int64_t chunk;
  int64_t position;
  int64_t step;
  int64_t count;
};

/// How an axis is cut into chunks, none of which is empty.
struct ChunkGrid {
  int64_t chunk_at(int64_t position) const;
  int64_t start_of(int64_t chunk) const;

  int64_t length;
  int64_t width;  ///< Of every chunk but the last, unless there are `starts`.
  std::span<const int64_t> starts;
};

/// The runs of all the windows, in order, without the elements that they leave out.
std::vector<ChunkRun> runs_by_chunk(Mode mode, std::span<const Stretch> windows,
                                    const ChunkGrid& grid);

}  // namespace slicekit
