// Reduces a transposed source by way of a buffer, so that both steps use vectors.
#include "cpu/kernels/kernel.hpp"

namespace slicekit::cpu {

void reduce_transposed(const Kernel& kernel, const Tile& tile) {
  constexpr int64_t kRows = 32;
  constexpr int64_t kRowBytes = 512;
  alignas(kCacheLine) byte buffer[kRows * kRowBytes];
  const int64_t word = kernel.word;
  for (int64_t col = 0; col < tile.cols.count; col += kRowBytes / word) {
    for (int64_t row = 0; row < tile.rows.count; row += kRows) {
      const Tile part = tile.some_rows(row, std::min(kRows, tile.rows.count - row))
                            .some_cols(col, std::min(kRowBytes / word, tile.cols.count - col));
      const auto [rows, cols] = std::pair(part.rows, part.cols);
      kernel.first_step(kernel, {buffer, part.src, {rows.count, kRowBytes, rows.src}, cols});
      kernel.last_step(
          kernel, {part.dst, buffer, {rows.count, rows.dst, kRowBytes}, {cols.count, word, word}});
    }
  }
}

}  // namespace slicekit::cpu
