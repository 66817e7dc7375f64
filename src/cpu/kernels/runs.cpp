// Copies and fills of contiguous runs.
#include <cstring>

#include "cpu/kernels/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/runs.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void copy_line(byte* dst, const byte* src) {
#if HWY_TARGET == HWY_SCALAR
  std::memcpy(dst, src, kCacheLine);
#else
  for (int i = 0; i < kCacheLine; i += kVectorBytes) store_bytes(dst + i, load_bytes(src + i));
#endif
}

/// `size` is at least a line. The first and the last line overlap the aligned ones between them.
HWY_INLINE void copy_run(byte* dst, const byte* src, int64_t size, Ahead ahead) {
  int64_t i = to_next_line(dst);
  if (i > 0) copy_line(dst, src);
  for (; i + kCacheLine < size; i += kCacheLine) {
    __builtin_prefetch(ahead.src + i);
    __builtin_prefetch(ahead.dst + i);
    copy_line(dst + i, src + i);
  }
  __builtin_prefetch(ahead.src);
  __builtin_prefetch(ahead.src + size - 1);
  __builtin_prefetch(ahead.dst + size - 1);
  copy_line(dst + size - kCacheLine, src + size - kCacheLine);
}

/// For bytes that are in the cache. Where source and destination are not aligned alike, `memcpy` is
/// the slower: by 20 times at some distances, on AMD's processors.
void copy_long_run(byte* dst, const byte* src, int64_t size) {
  if ((to_next_line(dst) - to_next_line(src)) % 32 == 0) return void(std::memcpy(dst, src, size));
  copy_line(dst, src);
  for (int64_t i = to_next_line(dst); i + kCacheLine < size; i += kCacheLine)
    copy_line(dst + i, src + i);
  copy_line(dst + size - kCacheLine, src + size - kCacheLine);
}

/// No line gets both kinds of store, which would flush it half written. `source(i)` is where the
/// bytes for `dst + i` are.
template <class Source>
HWY_INLINE void stream_from(byte* dst, int64_t size, const Source& source) {
  int64_t i = to_next_line(dst);
  if (i > 0) std::memcpy(dst, source(0), i);
  for (; i + kCacheLine <= size; i += kCacheLine) stream_line(dst + i, source(i));
  if (i < size) std::memcpy(dst + i, source(i), size - i);
}

HWY_INLINE void stream_run(byte* dst, const byte* src, int64_t size, Ahead ahead) {
  stream_from(dst, size, [=](int64_t i) {
    __builtin_prefetch(ahead.src + i);
    return src + i;
  });
  __builtin_prefetch(ahead.src + size - 1);
  if (to_next_line(dst + size) > 0) __builtin_prefetch(ahead.dst + size - 1);
}

template <bool kStreaming>
void copy_rows(const Tile tile) {
  const int64_t size = tile.cols.count;

  for (int64_t row = 0; row < tile.rows.count; ++row) {
    byte* dst = tile.dst_row(row);
    const byte* src = tile.src_row(row);
    const Ahead ahead = tile.ahead_of(row, size);
    if constexpr (kStreaming) {
      stream_run(dst, src, size, ahead);
    } else {
      copy_run(dst, src, size, ahead);
    }
  }
}

/// For short rows that the hardware prefetches well: any more instructions would slow them down.
void copy_short_rows(const Tile tile) {
  const int64_t last = tile.cols.count - kCacheLine;
  byte* dst = tile.dst;
  const byte* src = tile.src;
  for (int64_t row = 0; row < tile.rows.count; ++row, dst += tile.rows.dst, src += tile.rows.src) {
    for (int64_t i = 0; i < last; i += kCacheLine) copy_line(dst + i, src + i);
    copy_line(dst + last, src + last);
  }
}

/// Short runs that share cache lines with their neighbours would mostly need ordinary stores.
bool gains_from_streaming(const Tile& tile) {
  const bool fills_lines =
      tile.dst_rows == nullptr &&
      (to_next_line(tile.dst) | tile.rows.dst | tile.cols.count) % kCacheLine == 0;
  return fills_lines || tile.cols.count >= kLongRun;
}

void copy_tile(const Kernel& kernel, const Tile& tile) {
  if (tile.cols.count < kCacheLine) return word_mover(1)(kernel, tile);
  if (kernel.residence == Residence::Memory && gains_from_streaming(tile))
    return copy_rows<true>(tile);
  if (!tile.has_listed_rows() && tile.cols.count < kLongRun) return copy_short_rows(tile);
  // In a tile of a few rows, those that would be prefetched lie beyond it.
  const bool has_rows_ahead =
      tile.has_listed_rows() || tile.rows.count * tile.cols.count > 4 * kPrefetchBytes;
  if (kernel.residence != Residence::NearCache ||
      (has_rows_ahead && tile.cols.count < 4 * kLongRun))
    return copy_rows<false>(tile);
  for (int64_t row = 0; row < tile.rows.count; ++row)
    copy_long_run(tile.dst_row(row), tile.src_row(row), tile.cols.count);
}

#if HWY_TARGET != HWY_SCALAR
template <int64_t kWord>
HWY_INLINE hn::Vec<Bytes> repeated(const byte* word) {
  if constexpr (kWord == 16) {
    return hn::LoadDup128(Bytes(), reinterpret_cast<const std::uint8_t*>(word));
  } else {
    using T = hwy::UnsignedFromSize<kWord>;
    return hn::BitCast(Bytes(), hn::Set(hn::ScalableTag<T>(), load<T>(word)));
  }
}

/// The words must be aligned, so that the same vector suits every place.
HWY_INLINE void stream_copies(byte* dst, hn::Vec<Bytes> words, int64_t size) {
  alignas(kCacheLine) byte line[kCacheLine];
  for (int i = 0; i < kCacheLine; i += kVectorBytes) store_bytes(line + i, words);
  stream_from(dst, size, [&](int64_t /*i*/) { return line; });
}

template <int64_t kWord>
void fill_words(const Kernel& kernel, const Tile& shared) {
  const Tile tile = shared;
  const int64_t size = tile.cols.count * kWord;
  if (size < kVectorBytes) return word_mover(kWord)(kernel, tile);
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    byte* dst = tile.dst_row(row);
    const auto words = repeated<kWord>(tile.src_row(row));
    if (kernel.residence == Residence::Memory && size >= kLongRun &&
        to_next_line(dst) % kWord == 0) {
      stream_copies(dst, words, size);
      continue;
    }
    store_bytes(dst, words);
    int64_t i = to_next_line(dst) % kVectorBytes / kWord * kWord;
    // The hardware cannot foresee where a listed row lies.
    const byte* ahead = tile.dst_rows ? tile.ahead_of(row, size).dst : nullptr;
    for (int64_t line = 0; ahead && line < std::min(size, kPrefetchBytes); line += kCacheLine)
      __builtin_prefetch(ahead + line);
    for (; i + kVectorBytes < size; i += kVectorBytes) store_bytes(dst + i, words);
    store_bytes(dst + size - kVectorBytes, words);
  }
}

#endif

/// Any other word: each row starts word by word, and then copies from its own start.
void fill_by_doubling(const Kernel& kernel, const Tile& tile) {
  const int64_t size = tile.cols.count * kernel.word;
  const int64_t seed = std::min(tile.cols.count, ceil_div(2 * kCacheLine, kernel.word));
  const TileFunction move_words = word_mover(kernel.word);
  if (size < kLongRun) return move_words(kernel, tile);
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    move_words(kernel, tile.some_rows(row, 1).some_cols(0, seed));
    byte* dst = tile.dst_row(row);
    int64_t source = seed * kernel.word;
    for (int64_t done = source; done < size;) {
      const int64_t piece = std::min(source, size - done);
      std::memcpy(dst + done, dst, piece);
      done += piece;
      if (done <= 4 * KiB) source = done;
    }
  }
}

}  // namespace

void stream_bytes(byte* dst, const byte* src, int64_t size) {
  if (size < kCacheLine) return void(std::memcpy(dst, src, size));
  stream_run(dst, src, size, {dst + size, src});
}

TileFunction choose_copier() { return copy_tile; }

TileFunction choose_filler(int64_t word) {
  switch (word) {
#if HWY_TARGET != HWY_SCALAR
    case 1:
      return fill_words<1>;
    case 2:
      return fill_words<2>;
    case 4:
      return fill_words<4>;
    case 8:
      return fill_words<8>;
    case 16:
      return fill_words<16>;
#endif
    default:
      return fill_by_doubling;
  }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(stream_bytes);
HWY_EXPORT(copy_long_run);
HWY_EXPORT(choose_copier);
HWY_EXPORT(choose_filler);
HWY_EXPORT(target_name);

void stream_bytes(byte* dst, const byte* src, int64_t size) {
  HWY_DYNAMIC_DISPATCH(stream_bytes)(dst, src, size);
}

void copy_long_run(byte* dst, const byte* src, int64_t size) {
  HWY_DYNAMIC_DISPATCH(copy_long_run)(dst, src, size);
}

TileFunction run_copier() { return HWY_DYNAMIC_DISPATCH(choose_copier)(); }
TileFunction run_filler(int64_t word) { return HWY_DYNAMIC_DISPATCH(choose_filler)(word); }
const char* simd_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }
void finish_streaming() { hwy::FlushStream(); }

}  // namespace slicekit::cpu
#endif
