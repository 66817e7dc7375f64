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
  if constexpr (std::is_arithmetic_v<T> && std::is_same_v<T, Operand>) {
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

/// Covers the operands that `operand_type` can name for `T`.
template <Reduce kReduce, class T>
TileFunction with_operand(DType target, DType operand) {
  constexpr bool kCompares = kReduce == Reduce::Min || kReduce == Reduce::Max;
  if (operand == target) return reduce_words<kReduce, T, T>;
  if constexpr (std::is_integral_v<T> && kCompares) {
    return operand == DType::Int64 ? reduce_words<kReduce, T, int64_t>
                                   : reduce_words<kReduce, T, std::uint64_t>;
  } else if constexpr (kIsComplex<T>) {
    return reduce_words<kReduce, T, std::complex<double>>;
  } else if constexpr ((kIsMinifloat<T> || std::is_floating_point_v<T>) && !kCompares) {
    using Narrowest = std::conditional_t<kIsMinifloat<T>, float, double>;
    return operand == DType::Float32 ? reduce_words<kReduce, T, Narrowest>
                                     : reduce_words<kReduce, T, double>;
  }
  return nullptr;
}

}  // namespace

TileFunction reducer(DType target, DType operand, Reduce reduce) {
  return visit_reduce(reduce, [&](auto constant) {
    return visit_number(target, [&]<class T>(T /*type*/) {
      return with_operand<decltype(constant)::value, T>(target, operand);
    });
  });
}

}  // namespace slicekit::cpu
