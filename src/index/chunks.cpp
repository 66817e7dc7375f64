#include "index/chunks.hpp"

#include <unordered_map>

#include "index/item_checks.hpp"

namespace slicekit {
namespace {

/// Under `Mode::Edge` a whole window is one run, and the chunks at the ends take what is outside.
Run run_from(const Bounds& bounds, Stretch window, int64_t k) {
  if (bounds.mode == Mode::Edge)
    return {true, window.count - k, window.first + k * window.step, window.step};
  const Run run = bounds.run_at(window, k);
  return run.is_inside && run.step == 0 ? Run{true, 1, run.position, 1} : run;
}

/// A chunk's runs are read as windows of one size, so none may be much longer than the others.
/// Under `Mode::Edge` that would change the order of a sum, and no window has two in one chunk
/// anyway.
std::vector<ChunkRun> evened_out(const std::vector<ChunkRun>& runs, Mode mode) {
  std::unordered_map<int64_t, double> elements;
  std::unordered_map<int64_t, double> counts;
  for (const ChunkRun& run : runs) {
    elements[run.chunk] += static_cast<double>(run.count);
    ++counts[run.chunk];
  }
  std::vector<ChunkRun> even;
  even.reserve(runs.size());
  for (ChunkRun run : runs) {
    const double usual = mode == Mode::Edge ? kMaxLaps : elements[run.chunk] / counts[run.chunk];
    const auto most = static_cast<int64_t>(std::min<double>(2 * usual, kMaxLaps));
    for (; run.count > most;
         run.count -= most, run.offset += most, run.position += most * run.step) {
      even.push_back(run);
      even.back().count = most;
    }
    even.push_back(run);
  }
  return even;
}

}  // namespace

// A position outside the axis belongs to the nearest chunk.
int64_t ChunkGrid::chunk_at(int64_t position) const {
  position = std::clamp<int64_t>(position, 0, length - 1);
  if (starts.empty()) return position / width;
  return std::ranges::upper_bound(starts, position) - starts.begin() - 1;
}

int64_t ChunkGrid::start_of(int64_t chunk) const {
  return starts.empty() ? chunk * width : starts[chunk];
}

std::vector<ChunkRun> runs_by_chunk(Mode mode, std::span<const Stretch> windows,
                                    const ChunkGrid& grid) {
  const Bounds bounds{0, grid.length, 0, true, mode};
  const int64_t last = grid.chunk_at(grid.length - 1);
  std::vector<ChunkRun> runs;
  runs.reserve(windows.size());
  int64_t longest = 0;
  for (int64_t entry = 0; entry < std::ssize(windows); ++entry) {
    for (int64_t k = 0; k < windows[entry].count;) {
      Run run = run_from(bounds, windows[entry], k);
      if (run.is_inside) {
        const int64_t chunk = grid.chunk_at(run.position);
        if (run.count > 1 && chunk != (run.step > 0 ? last : 0)) {
          const int64_t end = chunk == last ? grid.length : grid.start_of(chunk + 1);
          run.count =
              steps_within(run.position, run.step, grid.start_of(chunk), end - 1, run.count);
        }
        runs.push_back({entry, k, chunk, run.position, run.step, run.count});
        longest = std::max(longest, run.count);
      }
      k += run.count;
    }
  }
  if (longest <= 1) return runs;
  return evened_out(runs, mode);
}

}  // namespace slicekit
