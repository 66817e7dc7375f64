// Transposes in registers. A tile's rows are contiguous in the source, its columns in the
// destination.
#include "cpu/kernels/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/transpose.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

TileFunction choose_transposer(int64_t /*word*/, int64_t /*rows*/, int64_t /*cols*/) {
  return nullptr;
}
TileFunction choose_streaming_transposer(int64_t /*word*/) { return nullptr; }

#else
namespace {

// Interleaving works within blocks of this many bytes, whatever the vector's length.
constexpr int64_t kBlock = 16;

/// A vector whose blocks come from addresses `stride` bytes apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const byte* src, int64_t stride) {
  constexpr int64_t kBlocks = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) / kBlock;
  if constexpr (kBlocks == 1) {
    return load_bytes(src, d);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, src + kBlocks / 2 * stride, stride),
                       load_blocks(half, src, stride));
  }
}

// Words of three and six bytes, such as pixels, are spread over lanes of four and eight. A block
// then holds this many of their bytes.
constexpr int64_t kPayload = 12;

template <int64_t kWord, bool kSpreads>
alignas(kBlock) constexpr auto kLaneBytes = [] {
  constexpr int kLane = kWord / 3 * 4;
  std::array<std::uint8_t, kBlock> bytes{};
  for (int i = 0; i < kPayload; ++i) {
    const int spread = i / kWord * kLane + i % kWord;
    bytes[kSpreads ? spread : i] = kSpreads ? i : spread;
  }
  return bytes;
}();

/// Stores the blocks' payloads one after another, and no byte past the last if `kIsLast`.
template <bool kIsLast, class D>
HWY_INLINE void store_payloads(D d, byte* dst, hn::Vec<D> vector) {
  constexpr int64_t kBlocks = hn::MaxLanes(D()) / kBlock;
  const hn::Half<D> half;
  if constexpr (kBlocks > 1) {
    store_payloads<false>(half, dst, hn::LowerHalf(half, vector));
    store_payloads<kIsLast>(half, dst + kBlocks / 2 * kPayload, hn::UpperHalf(half, vector));
  } else if constexpr (kIsLast) {
    store_bytes(dst, hn::LowerHalf(half, vector));
    store_bytes(dst + 4, hn::LowerHalf(half, hn::ShiftRightBytes<4>(d, vector)));
  } else {
    store_bytes(dst, vector);
  }
}

/// Moves as many rows as a block has words, and as many columns as a vector has. Whole blocks are
/// loaded, which for spread words begin `early` bytes before `src`.
template <int64_t kWord, class D>
HWY_INLINE void transpose_step(D d, byte* dst, const byte* src, int64_t dst_stride,
                               int64_t src_stride, std::uint8_t early) {
  constexpr int kSide = kBlock / sizeof(hn::TFromD<D>);
  constexpr bool kIsSpread = kWord % 3 == 0;
  const hn::Repartition<std::uint8_t, D> bytes;
  hn::Vec<D> vectors[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    vectors[i] = load_blocks(d, src + i * src_stride - early, kSide * src_stride);
    if constexpr (kIsSpread) {
      const auto order =
          hn::LoadDup128(bytes, kLaneBytes<kWord, true>.data()) + hn::Set(bytes, early);
      vectors[i] = hn::BitCast(d, hn::TableLookupBytes(vectors[i], order));
    }
  }
  // Each perfect shuffle moves one bit from the row's number to the column's.
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    hn::Vec<D> mixed[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, vectors[i], vectors[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, vectors[i], vectors[i + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) vectors[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    if constexpr (kIsSpread) {
      const auto order = hn::LoadDup128(bytes, kLaneBytes<kWord, false>.data());
      store_payloads<true>(bytes, dst + i * dst_stride, hn::TableLookupBytes(vectors[i], order));
    } else {
      store_bytes(dst + i * dst_stride, vectors[i]);
    }
  }
}

HWY_INLINE Tile with_rising_source(const Tile& tile) {
  if (tile.rows.src > 0) return tile;
  const int64_t last = tile.rows.count - 1;
  return {tile.dst_row(last),
          tile.src_row(last),
          {last + 1, -tile.rows.dst, -tile.rows.src},
          tile.cols};
}

/// Moves as many rows as a block has words, and `kWidth` columns, from `row` and `col` on.
template <int64_t kWord, class T, int kLanes, int kWidth>
HWY_INLINE void transpose_strip(const Tile& tile, int64_t row, int64_t col, byte* dst,
                                int64_t dst_stride) {
  constexpr int64_t kSide = kBlock / sizeof(T);
  for (int i = 0; i < kWidth; i += kLanes) {
    transpose_step<kWord>(hn::FixedTag<T, kLanes>(), dst + i * kWord,
                          tile.src + (col + i) * tile.cols.src + row * kWord, dst_stride,
                          tile.cols.src, row == 0 ? 0 : kBlock - kSide * kWord);
  }
}

/// Whole lines of the destination are written at once, unless that would read from more places than
/// the first cache can hold apart.
template <class T>
constexpr int kWidest =
    std::max<int>(kVectorBytes / sizeof(T), std::min<int>(kCacheLine / sizeof(T), 16));

/// Ragged edges are covered by a last step that overlaps the one before it.
template <int64_t kWord, class T, int kWidth = kWidest<T>>
void transpose_tile(const Kernel& kernel, const Tile& shared) {
  const Tile tile = with_rising_source(shared);
  constexpr int64_t kSide = kBlock / sizeof(T);
  constexpr int64_t kFewestRows = kWord == sizeof(T) ? kSide : 2 * kSide;
  constexpr int kLanes = std::min<int>(kWidth, kVectorBytes / sizeof(T));
  if (tile.rows.count < kFewestRows || tile.cols.count < kSide)
    return word_mover(kWord)(kernel, tile);
  if constexpr (kWidth > kSide) {
    if (tile.cols.count < kWidth) return transpose_tile<kWord, T, kWidth / 2>(kernel, tile);
  }
  for (int64_t next_col = 0; next_col < tile.cols.count; next_col += kWidth) {
    const int64_t col = std::min(next_col, tile.cols.count - kWidth);
    for (int64_t next_row = 0; next_row < tile.rows.count; next_row += kSide) {
      const int64_t row = std::min(next_row, tile.rows.count - kSide);
      transpose_strip<kWord, T, kLanes, kWidth>(
          tile, row, col, tile.dst + row * tile.rows.dst + col * kWord, tile.rows.dst);
    }
  }
}

/// Streams one line of each row, and meanwhile asks for the next line's source.
template <class T>
HWY_INLINE void stream_lines(const Tile& tile, int64_t col) {
  constexpr int64_t kWord = sizeof(T);
  constexpr int64_t kSide = kBlock / kWord;
  constexpr int kWidth = kCacheLine / kWord;
  alignas(kCacheLine) byte lines[kSide][kCacheLine];
  for (int64_t next_row = 0; next_row < tile.rows.count; next_row += kSide) {
    const int64_t row = std::min(next_row, tile.rows.count - kSide);
    const int64_t later = col + kWidth + next_row % kWidth;
    for (int i = 0; i < kSide; ++i)
      __builtin_prefetch(tile.src + (later + i) * tile.cols.src + row * kWord);
    transpose_strip<kWord, T, kVectorBytes / kWord, kWidth>(tile, row, col, lines[0], kCacheLine);
    for (int i = 0; i < kSide; ++i)
      stream_line(tile.dst + (row + i) * tile.rows.dst + col * kWord, lines[i]);
  }
}

/// The columns before the first whole line, and after the last, get ordinary stores.
template <class T>
void stream_tile(const Kernel& kernel, const Tile& shared) {
  const Tile tile = with_rising_source(shared);
  constexpr int64_t kWord = sizeof(T);
  constexpr int64_t kWidth = kCacheLine / kWord;
  const int64_t head = to_next_line(tile.dst);
  int64_t col = head / kWord;
  if (head % kWord != 0 || col + kWidth > tile.cols.count || tile.rows.count < kBlock / kWord)
    return transpose_tile<kWord, T>(kernel, tile);
  if (col > 0) transpose_tile<kWord, T>(kernel, tile.some_cols(0, col));
  for (; col + kWidth <= tile.cols.count; col += kWidth) stream_lines<T>(tile, col);
  if (col < tile.cols.count)
    transpose_tile<kWord, T>(kernel, tile.some_cols(col, tile.cols.count - col));
}

}  // namespace

TileFunction choose_transposer(int64_t word, int64_t rows, int64_t cols) {
  if (std::min(rows, cols) * word < kBlock) return nullptr;
  switch (word) {
    case 1:
      return transpose_tile<1, std::uint8_t>;
    case 2:
      return transpose_tile<2, std::uint16_t>;
    case 3:
      return transpose_tile<3, std::uint32_t>;
    case 4:
      return transpose_tile<4, std::uint32_t>;
    case 6:
      return transpose_tile<6, std::uint64_t>;
    case 8:
      return transpose_tile<8, std::uint64_t>;
    default:
      return nullptr;
  }
}

TileFunction choose_streaming_transposer(int64_t word) {
  if (word == 1) return stream_tile<std::uint8_t>;
  if (word == 2) return stream_tile<std::uint16_t>;
  if (word == 4) return stream_tile<std::uint32_t>;
  return word == 8 ? stream_tile<std::uint64_t> : nullptr;
}

#endif

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_transposer);
HWY_EXPORT(choose_streaming_transposer);

TileFunction transposer(int64_t word, int64_t rows, int64_t cols) {
  return HWY_DYNAMIC_DISPATCH(choose_transposer)(word, rows, cols);
}

TileFunction streaming_transposer(int64_t word) {
  return HWY_DYNAMIC_DISPATCH(choose_streaming_transposer)(word);
}

}  // namespace slicekit::cpu
#endif
