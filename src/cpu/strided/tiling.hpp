#pragma once

#include "cpu/kernels/kernel.hpp"
#include "cpu/threads.hpp"
#include "plan/nest.hpp"

namespace slicekit::cpu {

struct TilingOptions {
  /// How often the tiling will run, which decides how much preparation pays.
  int64_t repeats = 1;
  /// Words that stand in place of the nest's single word, in every iteration.
  const Pattern* listed = nullptr;
  /// The bytes between the words belong to the caller, who wants them zero.
  bool may_zero_gaps = false;
  /// Tiles are small enough for the caller's work on each to find it in the first cache.
  bool small_tiles = false;
  /// It is kept for later calls, so any preparation pays.
  bool is_kept = false;
};

/// A nest's kernel, and the tiles that cover the nest. It can run at any address.
class Tiling {
 public:
  explicit Tiling(const Nest& nest, const TilingOptions& options = {});

  /// Uses as many threads as the work deserves.
  void run(byte* dst, const byte* src) const;

  /// Runs at the start of each row of `places`, in order.
  void run_at_rows(const Tile& places) const;

  /// If so, all the rows of `places` make one tile.
  bool is_one_short_row() const { return is_one_row_ && cost_ < 2 * kBytesPerThread; }
  Tile tile_of_rows(const Tile& places) const {
    return {places.dst, places.src,      {places.rows.count, places.rows.dst, places.rows.src},
            cols_,      places.dst_rows, places.src_rows};
  }

  const Kernel& kernel() const { return kernel_; }

  bool is_vector() const { return is_vector_; }
  bool is_shuffle() const { return is_shuffle_; }

  /// False if tiles are not visited in the order of the destination's addresses.
  bool is_in_order() const { return is_in_order_; }

  /// An estimate of one run's time, as the bytes that a plain copy reads and writes in it.
  double cost() const { return cost_; }

  int64_t tile_count() const { return iterations(grid_); }

  /// The address just past the highest byte that `tile` writes.
  byte* end_of(const Tile& tile) const;

  template <class Visit>
  void for_each_tile(byte* dst, const byte* src, int64_t begin, int64_t end,
                     const Visit& visit) const {
    Odometer place(grid_, begin);
    for (int64_t i = begin; i < end; ++i, place.advance()) visit(tile_at(dst, src, place));
  }

 private:
  Tile tile_at(byte* dst, const byte* src, const Odometer& place) const {
    Tile tile{dst + place.offsets().dst, src + place.offsets().src, rows_, cols_};
    if (rows_are_listed_) {
      tile.dst_rows = kernel_.pattern.dst;
      tile.src_rows = kernel_.pattern.src;
    }
    if (is_cut_) {
      const int last = grid_.size() - 1;
      tile.rows.count =
          std::min(row_block_, rows_.count - place.digit(rows_position_) * row_block_);
      tile.cols.count = std::min(col_block_, cols_.count - place.digit(last) * col_block_);
    }
    return tile;
  }

  Loop take_loop(int position);
  Loop take_innermost();
  int nearest_in_source() const;
  int64_t bytes_read() const;
  void use(TileFunction function, const char* name);
  void use_word_by_word();
  void add_cast();
  bool try_runs();
  bool try_transposer();
  void stream_transposed();
  bool try_shuffle(int repeat, const TilingOptions& options);
  bool try_shuffles(const TilingOptions& options);
  bool try_short_loops_as_rows();
  void list_pattern();
  void list_rows();
  void choose(const TilingOptions& options);
  bool try_longer_rows();
  void take_rows();
  void cut_into_tiles(int64_t tile_bytes);

  Kernel kernel_;
  Loops grid_;              // The loops around a tile. If it is cut, two step from block to block:
  int rows_position_ = -1;  // this one along the rows, and the last along the columns.
  Loop rows_;
  Loop cols_;
  int64_t row_block_ = 0;
  int64_t col_block_ = 0;
  int64_t words_ = 0;  // In all the runs together.
  double cost_ = 0;
  bool is_cut_ = false;
  bool rows_are_listed_ = false;
  bool is_shuffle_ = false;
  bool is_vector_ = false;
  bool is_in_order_ = true;
  bool is_one_row_ = false;
};

/// The tiling for one row, which will run `repeats` times. The loops step upwards in the
/// destination, so neither side's start moves.
Tiling row_tiling(Operation operation, const Loops& loops, int64_t repeats = 1);

}  // namespace slicekit::cpu
