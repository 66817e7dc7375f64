
#include <cstring>

#include "cpu/backend.hpp"
#include "cpu/strided/residence.hpp"
#include "cpu/strided/tiling.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu {
namespace {

/// What an output holds wherever nothing is written over it.
class Background {
 public:
  Background(const Array& out, const byte* source) : out_(out.bytes()), source_(source) {}

  void paint(byte* begin, byte* end) const {
    if (source_ == nullptr) {
      std::memset(begin, 0, end - begin);
    } else {
      copy_bytes(begin, source_ + (begin - out_), end - begin);
    }
  }

  /// For a copy of the output from `begin` on that lies at `buffer`.
  Background moved(const byte* begin, byte* buffer) const {
    Background background = *this;
    background.out_ = buffer;
    if (source_ != nullptr) background.source_ += begin - out_;
    return background;
  }

  void paint_with_threads(byte* begin, byte* end) const {
    static constexpr byte kZero{};
    if (end - begin < kBytesPerThread) return paint(begin, end);
    Nest nest(begin, source_ ? source_ + (begin - out_) : &kZero, {DType::UInt8, DType::UInt8});
    nest.loops.push_back({end - begin, 1, source_ ? 1 : 0});
    run(nest);
  }

 private:
  byte* out_;
  const byte* source_;
};

/// Paints from `done` up to the end of `tile`, and runs the tile. Returns where that ends.
byte* overlay_tile(const Tiling& tiling, const Background& background, const Tile& tile,
                   byte* done) {
  const Kernel& kernel = tiling.kernel();
  byte* end = tiling.end_of(tile);
  const int64_t run = tile.cols.count * kernel.word;
  const bool rows_replace_runs = kernel.operation.reduce == Reduce::None && !tiling.is_shuffle() &&
                                 tile.cols.dst == kernel.word && run >= 4 * kCacheLine;
  if (rows_replace_runs) {
    for (int64_t row = 0; row < tile.rows.count; ++row) {
      background.paint(done, tile.dst_row(row));
      done = tile.dst_row(row) + run;
    }
  } else {
    background.paint(done, end);
  }
  kernel(tile);
  return end;
}

/// The same for an output that bypasses the caches: both are put together in a buffer first. It is
/// not inlined, so that other calls need no room for that on the stack.
[[gnu::noinline]] byte* stream_overlay(const Tiling& tiling, const Background& background,
                                       Tile tile, byte* done) {
  alignas(kCacheLine) byte buffer[48 * KiB];
  byte* end = tiling.end_of(tile);
  if (end - done > std::ssize(buffer)) return overlay_tile(tiling, background, tile, done);
  tile.dst = buffer + (tile.dst - done);
  overlay_tile(tiling, background.moved(done, buffer), tile, buffer);
  stream_bytes(done, buffer, end - done);
  return end;
}

/// Where the last of the first `tiles` tiles ends.
byte* end_after(const Tiling& tiling, const Nest& nest, int64_t tiles) {
  byte* end = nest.dst;
  if (tiles == 0) return end;
  tiling.for_each_tile(nest.dst, nest.src, tiles - 1, tiles,
                       [&](const Tile& tile) { end = tiling.end_of(tile); });
  return end;
}

}  // namespace

void Cpu::overlay(const Nest& nest, const Array& out, const byte* background_bytes) {
  if (nest.bytes_written() == out.size_in_bytes() && nest.operation.reduce == Reduce::None)
    return run(nest);
  const Background background(out, background_bytes);
  byte* out_end = out.bytes() + out.size_in_bytes();
  const auto in_two_passes = [&] {
    background.paint_with_threads(out.bytes(), out_end);
    run(nest);
  };
  // A second pass costs little if the output stays in the cache, or if little of it is selected.
  if (out.size_in_bytes() <= 32 * KiB || nest.bytes_written() < out.size_in_bytes() / 16)
    return in_two_passes();
  const Tiling tiling(nest, {.may_zero_gaps = background_bytes == nullptr, .small_tiles = true});
  const int64_t tiles = tiling.tile_count();
  // Painting before each of many tiny tiles costs more than a second pass through the cache.
  const bool has_tiny_tiles = out.size_in_bytes() <= std::min(4 * MiB, tiles * KiB);
  if (!tiling.is_in_order() || has_tiny_tiles) return in_two_passes();
  byte* last_end = end_after(tiling, nest, tiles);
  background.paint_with_threads(out.bytes(), nest.dst);
  const int64_t read = background_bytes ? last_end - nest.dst : nest.bytes_written();
  const bool streams = residence_of(last_end - nest.dst, read) == Residence::Memory;
  parallel(threads_for(tiling.cost() + static_cast<double>(last_end - nest.dst)), [&](Share share) {
    byte* done = end_after(tiling, nest, share.begin(tiles));
    tiling.for_each_tile(nest.dst, nest.src, share.begin(tiles), share.end(tiles),
                         [&](const Tile& tile) {
                           done = streams ? stream_overlay(tiling, background, tile, done)
                                          : overlay_tile(tiling, background, tile, done);
                         });
    if (streams) finish_streaming();
  });
  background.paint_with_threads(last_end, out_end);
}

void Cpu::paint(const Array& out, const byte* background_bytes) {
  const Background background(out, background_bytes);
  byte* end = out.bytes() + out.size_in_bytes();
  // The scatter that follows would have to fetch another thread's part from that thread's cache.
  if (out.size_in_bytes() <= MiB) return background.paint(out.bytes(), end);
  background.paint_with_threads(out.bytes(), end);
}

}  // namespace slicekit::cpu
