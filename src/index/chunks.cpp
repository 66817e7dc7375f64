#include "index/chunks.hpp"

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
std::vector<ChunkRun> evened_out(const std::vector<ChunkRun>& runs, Mode mode, int64_t chunks) {
  std::vector<double> elements(chunks);
  std::vector<double> counts(chunks);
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

std::vector<ChunkRun> runs_by_chunk(Mode mode, std::span<const Stretch> windows,
                                    std::span<const int64_t> edges) {
  const Bounds bounds{0, edges.back(), 0, true, mode};
  const std::span<const int64_t> inner = edges.subspan(1, edges.size() - 2);
  std::vector<ChunkRun> runs;
  runs.reserve(windows.size());
  for (int64_t entry = 0; entry < std::ssize(windows); ++entry) {
    for (int64_t k = 0; k < windows[entry].count;) {
      Run run = run_from(bounds, windows[entry], k);
      if (run.is_inside) {
        const int64_t chunk = std::ranges::upper_bound(inner, run.position) - inner.begin();
        if (chunk != (run.step > 0 ? std::ssize(inner) : 0))
          run.count =
              steps_within(run.position, run.step, edges[chunk], edges[chunk + 1] - 1, run.count);
        runs.push_back({entry, k, chunk, run.position - edges[chunk], run.step, run.count});
      }
      k += run.count;
    }
  }
  return evened_out(runs, mode, std::ssize(edges) - 1);
}

}  // namespace slicekit
