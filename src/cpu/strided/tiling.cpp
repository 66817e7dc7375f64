#include "cpu/strided/tiling.hpp"

namespace slicekit::cpu {

void Tiling::run(byte* dst, const byte* src) const {
  const int64_t tiles = tile_count();
  parallel(threads_for(cost_), [&](Share share) {
    for_each_tile(dst, src, share.begin(tiles), share.end(tiles), kernel_);
    kernel_.finish();
  });
}

void Tiling::run_at_rows(const Tile& places) const {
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

byte* Tiling::end_of(const Tile& tile) const {
  const int64_t last_in_period = is_shuffle_ ? kernel_.pattern.dst[kernel_.pattern.count - 1] : 0;
  return tile.dst_row(tile.rows.count - 1) + (tile.cols.count - 1) * tile.cols.dst +
         last_in_period + kernel_.word;
}

Tiling row_tiling(Operation operation, const Loops& loops, int64_t repeats) {
  Nest nest(nullptr, nullptr, operation);
  simplify(nest, loops);
  return Tiling(nest, {.repeats = repeats});
}

}  // namespace slicekit::cpu
