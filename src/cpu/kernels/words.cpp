// Moves word by word, for any strides.
#include "cpu/kernels/each_word.hpp"
#include "cpu/kernels/move_word.hpp"

namespace slicekit::cpu {
namespace {

/// For long rows of words that share cache lines, and are not yet in the cache.
template <class Move>
void move_far_rows(const Tile tile, Move move) {
  constexpr int64_t kGroup = std::clamp<int64_t>(kCacheLine / 2 / Move::kBytes, 1, 8);
  const Loop cols = tile.cols;
  const int64_t row_bytes = cols.count * std::max(cols.dst, std::abs(cols.src));
  const Offsets lead = Offsets{cols.dst, cols.src} * (cols.count * kPrefetchBytes / row_bytes);
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    byte* dst = tile.dst_row(row);
    const byte* src = tile.src_row(row);
    const Ahead ahead = tile.ahead_of(row, row_bytes, lead);
    const Offsets later{ahead.dst - dst, ahead.src - src};
    int64_t left = cols.count;
    for (; left >= kGroup; left -= kGroup) {
      __builtin_prefetch(dst + later.dst);
      __builtin_prefetch(src + later.src);
#pragma GCC unroll 8
      for (int i = 0; i < kGroup; ++i, dst += cols.dst, src += cols.src) move(dst, src);
    }
    for (; left > 0; --left, dst += cols.dst, src += cols.src) move(dst, src);
  }
}

template <class Move>
void move_tile(const Kernel& kernel, const Tile& tile) {
  if (kernel.residence != Residence::NearCache && tile.cols.count >= 32 && tile.cols.dst > 0 &&
      std::max(tile.cols.dst, std::abs(tile.cols.src)) <= kCacheLine)
    return move_far_rows(tile, Move{kernel.word});
  for_each_word(tile, Move{kernel.word});
}

template <int kDepth, class Move>
[[gnu::always_inline]] inline void move_loops(const Loop* loops, byte* dst, const byte* src,
                                              Move move) {
  if constexpr (kDepth == 0) {
    move(dst, src);
  } else {
    const auto [count, dst_step, src_step] = *loops;
    int64_t left = count;
    do {
      move_loops<kDepth - 1>(loops + 1, dst, src, move);
      dst += dst_step;
      src += src_step;
    } while (--left > 0);
  }
}

template <class Move>
[[gnu::always_inline]] inline void move_outer_loops(const Nest& nest, int depth, byte* dst,
                                                    const byte* src, Move move) {
  switch (depth) {
    case 0:
      return move_loops<0>(nest.loops.data(), dst, src, move);
    case 1:
      return move_loops<1>(nest.loops.data(), dst, src, move);
    case 2:
      return move_loops<2>(nest.loops.data(), dst, src, move);
    default:
      return move_loops<kSmallNestDepth>(nest.loops.data(), dst, src, move);
  }
}

template <class Move>
void move_nest(const Nest& nest, byte* dst, const byte* src) {
  move_outer_loops(nest, nest.loops.size(), dst, src, Move{nest.word});
}

struct Movers {
  TileFunction tile;
  void (*nest)(const Nest&, byte*, const byte*);
};

constexpr auto kMovers = by_size_class(
    []<class Move>(Move /*type*/) { return Movers{move_tile<Move>, move_nest<Move>}; });

}  // namespace

TileFunction word_mover(int64_t word) { return kMovers[size_class(word)].tile; }

void move_small_nest(const Nest& nest, byte* dst, const byte* src) {
  const int64_t run = nest.run_bytes();
  if (run == nest.word) return kMovers[size_class(nest.word)].nest(nest, dst, src);
  move_outer_loops(nest, nest.loops.size() - 1, dst, src,
                   [run](byte* to, const byte* from) { copy_bytes(to, from, run); });
}

}  // namespace slicekit::cpu
