// How a nest is run.
#include "cpu/sweep.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "cpu/recent_sweeps.hpp"

namespace slicekit::cpu {
namespace {

/// Up to this many words are moved before even a sweep that was kept could start.
constexpr int64_t kVeryFewWords = 128;

/// True if preparing a sweep would take longer than all of the work does.
bool is_small_move(const Nest& nest) {
  if (!nest.operation.is_move() || nest.loops.size() > kSmallNestDepth) return false;
  const int64_t words = iterations(nest.loops);
  return words <= kVeryFewWords || (words <= 4 * KiB && nest.run_bytes() > nest.word);
}

bool fills_short_runs(const Nest& nest) {
  return nest.loops.size() > 1 && nest.operation.is_move() && nest.loops.back().dst == nest.word &&
         nest.loops.back().count * nest.word <= kMaxWord &&
         std::ranges::all_of(nest.loops, [](const Loop& loop) { return loop.src == 0; });
}

/// Each run is one word, for a value that has been repeated until it is that long.
Nest with_runs_as_words(Nest nest) {
  nest.word *= nest.loops.back().count;
  nest.loops.pop_back();
  return nest;
}

void fill_short_runs(const Nest& nest, byte* dst, const byte* value) {
  byte repeated[kMaxWord];
  for (int64_t i = 0; i < nest.loops.back().count; ++i)
    std::memcpy(repeated + i * nest.word, value, nest.word);
  run(with_runs_as_words(nest), dst, repeated);
}

}  // namespace

void run(const Nest& nest, byte* dst, const byte* src) {
  if (is_small_move(nest)) return move_small_nest(nest, dst, src);
  if (fills_short_runs(nest)) return fill_short_runs(nest, dst, src);
  if (const Sweep* recent = recent_sweep(nest)) return recent->run(dst, src);
  Sweep(nest).run(dst, src);
}

Description describe(const Nest& nest) {
  if (is_small_move(nest)) return {"small move", 1};
  if (fills_short_runs(nest)) return describe(with_runs_as_words(nest));
  const Sweep first(nest);
  std::string kernel = first.kernel().name;
  const char* later =
      may_be_kept(nest) ? Sweep(nest, {.is_kept = true}).kernel().name : first.kernel().name;
  if (kernel != later) kernel += joined(", and ", later, " when the call is repeated");
  return {kernel, threads_for(first.cost())};
}

void Sweep::run(byte* dst, const byte* src) const {
  const int64_t tiles = tile_count();
  parallel(threads_for(cost_), [&](Share share) {
    for_each_tile(dst, src, share.begin(tiles), share.end(tiles), kernel_);
    kernel_.finish();
  });
}

void Sweep::run_at_rows(const Tile& places) const {
  if (is_one_short_row()) return kernel_(tile_of_rows(places));
  if (is_cut_ || !grid_.empty()) {
    for (int64_t row = 0; row < places.rows.count; ++row)
      run(places.dst_row(row), places.src_row(row));
    return;
  }
  Tile tile = tile_at(nullptr, nullptr, Odometer(grid_, 0));
  for (int64_t row = 0; row < places.rows.count; ++row) {
    tile.dst = places.dst_row(row);
    tile.src = places.src_row(row);
    kernel_(tile);
  }
}

byte* Sweep::end_of(const Tile& tile) const {
  const int64_t last_in_period = is_shuffle_ ? kernel_.pattern.dst[kernel_.pattern.count - 1] : 0;
  return tile.dst_row(tile.rows.count - 1) + (tile.cols.count - 1) * tile.cols.dst +
         last_in_period + kernel_.word;
}

}  // namespace slicekit::cpu
