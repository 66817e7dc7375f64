#include "index/chunks.hpp"

namespace slicekit {
namespace {

/// Under `Mode::Edge` a whole window is one run, and the chunks at the ends take what is outside.
Run run_from(const Bounds& bounds, Stretch window, int64_t k) {
  if (bounds.mode == Mode::Edge)
    return {true, window.count - k, window.first + k * window.step, window.step};
  const Run run = bounds.run_at(window, k);
  return run.is_inside && run.step == 0 ? Run{true, 1, run.position, 1} : run;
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
  return runs;
}

}  // namespace slicekit
