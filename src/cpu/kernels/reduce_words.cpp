// Reductions element by element, for every type and any strides.
#include "core/reductions.hpp"
#include "cpu/kernels/each_word.hpp"

namespace slicekit::cpu {
namespace {

template <Reduce kReduce, class T, class Operand>
[[gnu::always_inline]] inline void reduce_one(byte* dst, const byte* src) {
  store(dst, combine<kReduce>(load<T>(dst), load<Operand>(src)));
}

template <Reduce kReduce, class T, class Operand>
void reduce_words(const Kernel& /*kernel*/, const Tile& tile) {
  constexpr bool kIsCheap = std::is_arithmetic_v<T> || (kIsComplex<T> && kReduce == Reduce::Add);
  if constexpr (kIsCheap && std::is_same_v<T, Operand>) {
    for_each_word(tile, [](byte* dst, const byte* src) { reduce_one<kReduce, T, T>(dst, src); });
  } else {
    // The arithmetic outweighs the addressing, so one loop is enough.
    for (int64_t row = 0; row < tile.rows.count; ++row) {
      byte* dst = tile.dst_row(row);
      const byte* src = tile.src_row(row);
      for (int64_t col = 0; col < tile.cols.count; ++col) {
        reduce_one<kReduce, T, Operand>(dst + col * tile.cols.dst, src + col * tile.cols.src);
      }
    }
  }
}

}  // namespace

TileFunction reducer(DType target, DType operand, Reduce reduce) {
  TileFunction found = nullptr;
  visit_reduction(target, operand, reduce,
                  [&]<class Constant, class T, class Operand>(Constant, T, Operand) {
                    found = reduce_words<Constant::value, T, Operand>;
                  });
  return found;
}

}  // namespace slicekit::cpu
