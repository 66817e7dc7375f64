#pragma once

#include "cpu/kernels/kernel.hpp"

namespace slicekit::cpu {

template <class Dst, class Src, class Apply>
[[gnu::always_inline]] inline void for_each_pair(int64_t count, Dst dst, Src src, Apply apply) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) apply(dst(i), src(i));
}

/// Calls `apply(dst, src)` for each word of a tile. The tile is a copy, which no store can alias.
template <class Apply>
[[gnu::always_inline]] inline void for_each_word(const Tile tile, Apply apply) {
  const auto spaced = [](auto* base, int64_t stride) {
    return [=](int64_t i) { return base + i * stride; };
  };
  const auto listed = [](auto* base, const int64_t* offsets) {
    return [=](int64_t i) { return base + offsets[i]; };
  };
  const Loop rows = tile.rows;
  if (tile.cols.count == 1 && tile.dst_rows && tile.src_rows) {
    for_each_pair(rows.count, listed(tile.dst, tile.dst_rows), listed(tile.src, tile.src_rows),
                  apply);
  } else if (tile.cols.count == 1 && tile.dst_rows) {
    for_each_pair(rows.count, listed(tile.dst, tile.dst_rows), spaced(tile.src, rows.src), apply);
  } else if (tile.cols.count == 1 && tile.src_rows) {
    for_each_pair(rows.count, spaced(tile.dst, rows.dst), listed(tile.src, tile.src_rows), apply);
  } else if (tile.cols.count < 16) {
    // Entering an unrolled loop would take longer than such a row does.
    for (int64_t row = 0; row < rows.count; ++row) {
      byte* dst = tile.dst_row(row);
      const byte* src = tile.src_row(row);
      for (int64_t col = 0; col < tile.cols.count;
           ++col, dst += tile.cols.dst, src += tile.cols.src)
        apply(dst, src);
    }
  } else {
    for (int64_t row = 0; row < rows.count; ++row) {
      for_each_pair(tile.cols.count, spaced(tile.dst_row(row), tile.cols.dst),
                    spaced(tile.src_row(row), tile.cols.src), apply);
    }
  }
}

}  // namespace slicekit::cpu
