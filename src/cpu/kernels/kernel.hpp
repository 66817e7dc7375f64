#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/basics.hpp"
#include "plan/nest.hpp"
#include "plan/shuffle.hpp"

// Every kernel works on a tile of rows and columns of words. Rows are either evenly spaced or
// listed, so the same kernels serve slices, index arrays, masks and windows.
namespace slicekit::cpu {

/// How far ahead of its work a kernel asks for memory.
inline constexpr int64_t kPrefetchBytes = 4 * KiB;

/// The same in rows, of `row_bytes` each.
inline int64_t rows_to_prefetch(int64_t row_bytes) {
  return 1 + (kPrefetchBytes >> std::bit_width<std::uint64_t>(row_bytes));
}

/// Where the memory that will be needed a little later starts.
struct Ahead {
  const byte* dst;
  const byte* src;
};

/// Rows are written in order, so the last of several listed at one place wins.
struct Tile {
  byte* dst;
  const byte* src;
  Loop rows;
  Loop cols;
  const int64_t* dst_rows = nullptr;  ///< If set, each row's offset, in place of `rows.dst`.
  const int64_t* src_rows = nullptr;

  byte* dst_row(int64_t row) const { return dst + (dst_rows ? dst_rows[row] : row * rows.dst); }
  const byte* src_row(int64_t row) const {
    return src + (src_rows ? src_rows[row] : row * rows.src);
  }

  bool has_listed_rows() const { return dst_rows != nullptr || src_rows != nullptr; }

  /// What to prefetch while working on `row`, whose length is `row_bytes`: further along it if it
  /// is long, by `lead`, and otherwise the same place in a later one.
  [[gnu::always_inline]] Ahead ahead_of(int64_t row, int64_t row_bytes,
                                        Offsets lead = {kPrefetchBytes, kPrefetchBytes}) const {
    if (row_bytes > 2 * kPrefetchBytes) return {dst_row(row) + lead.dst, src_row(row) + lead.src};
    row += rows_to_prefetch(row_bytes);
    if (has_listed_rows()) row = std::min(row, rows.count - 1);
    return {dst_row(row), src_row(row)};
  }

  Tile some_rows(int64_t first, int64_t count) const {
    return {dst_rows ? dst : dst_row(first),       src_rows ? src : src_row(first),
            {count, rows.dst, rows.src},           cols,
            dst_rows ? dst_rows + first : nullptr, src_rows ? src_rows + first : nullptr};
  }

  Tile some_cols(int64_t first, int64_t count) const {
    return {dst + first * cols.dst,
            src + first * cols.src,
            rows,
            {count, cols.dst, cols.src},
            dst_rows,
            src_rows};
  }
};

/// Casts `count` elements, `src_stride` bytes apart, into contiguous ones.
using CastFunction = void (*)(byte* dst, const byte* src, int64_t src_stride, int64_t count);

/// Where an output will end up, which decides how best to write it.
enum class Residence : std::uint8_t {
  NearCache,  ///< Prefetching would only cost time.
  FarCache,
  Memory,  ///< Whole lines bypass the caches, in the kernels that gain from it.
};

/// From `address` to the start of a cache line, which may be no way at all.
inline int64_t to_next_line(const byte* address) {
  return static_cast<int64_t>(-reinterpret_cast<std::uintptr_t>(address) % kCacheLine);
}

inline constexpr int64_t kLongRun = KiB;

/// `size` is at least `kLongRun`.
void copy_long_run(byte* dst, const byte* src, int64_t size);

/// `memcpy`, but about as fast for any addresses.
inline void copy_bytes(byte* dst, const byte* src, int64_t size) {
  if (size >= kLongRun) return copy_long_run(dst, src, size);
  std::memcpy(dst, src, size);
}

/// Copies bytes that are in the cache to memory that then is not.
void stream_bytes(byte* dst, const byte* src, int64_t size);

/// Makes this thread's streaming stores visible to the others.
void finish_streaming();

struct Kernel;
using TileFunction = void (*)(const Kernel&, const Tile&);

/// A function and what was prepared for it.
struct Kernel {
  explicit Kernel(const Nest& nest) : operation(nest.operation), word(nest.word) {}

  void operator()(const Tile& tile) const { run(*this, tile); }

  /// Each thread calls this after its last tile.
  void finish() const {
    if (residence == Residence::Memory) finish_streaming();
  }

  TileFunction run = nullptr;
  const char* name = "";
  Operation operation;
  int64_t word;
  Residence residence = Residence::NearCache;
  // Some kernels first put their operands in a buffer, by one of these two.
  CastFunction cast = nullptr;
  TileFunction first_step = nullptr;
  TileFunction last_step = nullptr;  ///< What is then done with the operands.
  Pattern pattern;
  Shuffle shuffle;
};

/// Moves words of up to `kMaxWord` bytes one by one, for any strides.
TileFunction word_mover(int64_t word);

/// Runs a move of at most `kSmallNestDepth` loops word by word, with nothing to prepare.
inline constexpr int kSmallNestDepth = 3;
void move_small_nest(const Nest& nest, byte* dst, const byte* src);

/// For columns that are contiguous bytes on both sides.
TileFunction run_copier();

/// For columns that are contiguous in the destination, and all read the same word.
TileFunction run_filler(int64_t word);

/// Each column is one period of `Kernel::pattern`, moved by `Kernel::shuffle`.
TileFunction shuffler(int loads);
ShuffleUnit shuffle_unit();

/// For rows that are contiguous in the source and columns that are so in the destination. Null
/// unless the target has one for this word, and there are enough rows and columns to use it.
TileFunction transposer(int64_t word, int64_t rows, int64_t cols);

/// The same with stores that bypass the caches, for rows that lie whole cache lines apart. Null
/// unless the target has one for this word.
TileFunction streaming_transposer(int64_t word);

CastFunction cast_function(DType to, DType from);

/// Combines operands of type `operand` into the destination, for any strides.
TileFunction reducer(DType target, DType operand, Reduce reduce);

/// The same with vectors, for long columns; null where that would be no faster. They are contiguous
/// if they are so in the destination, and contiguous or constant in the source.
TileFunction run_reducer(DType target, DType operand, Reduce reduce, bool is_contiguous);

/// Either of those for sums of float16 into float16, and of 16-bit floats into float32, which then
/// need no cast. Null for anything else, or without the instructions.
TileFunction half_adder(DType target, DType operand, Reduce reduce);

/// Casts the source with `Kernel::cast`, a piece at a time, and hands it to `Kernel::last_step`.
void cast_tile(const Kernel& kernel, const Tile& tile);

/// Transposes the source with `Kernel::first_step`, and hands it to `Kernel::last_step`.
void reduce_transposed(const Kernel& kernel, const Tile& tile);

/// The instruction set that the kernels use on this machine.
const char* simd_target();

}  // namespace slicekit::cpu
