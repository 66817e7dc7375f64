#include "cpu/kernels/casts.hpp"

#include <algorithm>

#include "core/reductions.hpp"

namespace slicekit::cpu {
namespace {

constexpr int64_t kBufferBytes = 8 * KiB;

/// With fewer columns than this, a call for each row costs more than the row.
constexpr int64_t kShortRow = 8;

/// Casts a tile that fits `buffer` into it, and returns the tile that reads it from there.
Tile cast_into(byte* buffer, int64_t size, CastFunction cast, const Tile& tile,
               bool may_transpose) {
  Tile buffered = tile;
  buffered.src = buffer;
  buffered.src_rows = nullptr;
  if (may_transpose && tile.cols.count < kShortRow && tile.src_rows == nullptr) {
    buffered.rows.src = size;
    buffered.cols.src = size * tile.rows.count;
    for (int64_t col = 0; col < tile.cols.count; ++col) {
      cast(buffer + col * buffered.cols.src, tile.src + col * tile.cols.src, tile.rows.src,
           tile.rows.count);
    }
    return buffered;
  }
  buffered.rows.src = size * tile.cols.count;
  buffered.cols.src = size;
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    cast(buffer + row * buffered.rows.src, tile.src_row(row), tile.cols.src, tile.cols.count);
  }
  return buffered;
}

}  // namespace

CastFunction cast_function(DType to, DType from) {
  if (const CastFunction wide = vector_cast(to, from)) return wide;
  return visit_number(to, [from]<class To>(To /*type*/) {
    return visit_number(
        from, []<class From>(From /*type*/) -> CastFunction { return cast_elements<To, From>; });
  });
}

void cast_tile(const Kernel& kernel, const Tile& tile) {
  const Operation operation = kernel.operation;
  if (operation.reduce == Reduce::None && tile.cols.dst == kernel.word &&
      tile.cols.count >= kShortRow) {
    for (int64_t row = 0; row < tile.rows.count; ++row) {
      kernel.cast(tile.dst_row(row), tile.src_row(row), tile.cols.src, tile.cols.count);
    }
    return;
  }
  alignas(kCacheLine) byte buffer[kBufferBytes];
  const DType operand = operand_type(operation.dst, operation.src, operation.reduce);
  const int64_t size = operand.size();
  // The kernels for runs need each row of operands to be contiguous.
  const bool takes_any_strides =
      operation.reduce == Reduce::None ||
      kernel.last_step == reducer(operation.dst, operand, operation.reduce);
  const int64_t cols = std::min(tile.cols.count, kBufferBytes / size);
  const int64_t rows = kBufferBytes / size / cols;
  for (int64_t row = 0; row < tile.rows.count; row += rows) {
    const Tile band = tile.some_rows(row, std::min(rows, tile.rows.count - row));
    for (int64_t col = 0; col < tile.cols.count; col += cols) {
      const Tile piece = band.some_cols(col, std::min(cols, tile.cols.count - col));
      kernel.last_step(kernel, cast_into(buffer, size, kernel.cast, piece, takes_any_strides));
    }
  }
}

}  // namespace slicekit::cpu
