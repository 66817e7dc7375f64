// Reductions into contiguous runs. The loops are plain ones, which the compiler vectorises for each
// of Highway's targets, so that they share `combine` with the kernels for single elements.
#include "core/reductions.hpp"
#include "cpu/kernels/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/reduce_runs.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {
namespace {

template <Reduce kReduce, class T, bool kIsConstant>
HWY_INLINE void reduce_span(byte* HWY_RESTRICT dst, const byte* HWY_RESTRICT src, T constant,
                            int64_t bytes) {
  // Unrolled first, a short loop would no longer be vectorised.
#pragma GCC unroll 1
  for (int64_t i = 0; i < bytes; i += sizeof(T)) {
    store(dst + i, combine<kReduce>(load<T>(dst + i), kIsConstant ? constant : load<T>(src + i)));
  }
}

/// A scatter comes back to its targets, which the operands should therefore not push out of the
/// cache.
HWY_INLINE void prefetch_operand(const byte* address, bool scatters) {
  if (scatters) return __builtin_prefetch(address, 0, 0);
  __builtin_prefetch(address);
}

template <Reduce kReduce, class T, bool kIsConstant>
HWY_INLINE void reduce_rows(const Tile tile, Residence residence) {
  const int64_t size = tile.cols.count * int64_t{sizeof(T)};
  const bool scatters = tile.dst_rows != nullptr;
  const bool prefetches =
      residence != Residence::NearCache || tile.has_listed_rows() || size < 4 * kLongRun;
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    byte* dst = tile.dst_row(row);
    const byte* src = tile.src_row(row);
    // Scattered rows need twice the usual lead.
    const Ahead ahead = tile.ahead_of(row, scatters ? size / 2 : size);
    const T first = load<T>(src);
    int64_t i = 0;
    for (; prefetches && i + kCacheLine <= size; i += kCacheLine) {
      __builtin_prefetch(ahead.dst + i);
      if (!kIsConstant) prefetch_operand(ahead.src + i, scatters);
      reduce_span<kReduce, T, kIsConstant>(dst + i, src + i, first, kCacheLine);
    }
    __builtin_prefetch(ahead.dst + size - 1);
    if (!kIsConstant) prefetch_operand(ahead.src + size - 1, scatters);
    reduce_span<kReduce, T, kIsConstant>(dst + i, src + i, first, size - i);
  }
}

template <Reduce kReduce, class T>
void reduce_alike(const Kernel& kernel, const Tile& tile) {
  if (tile.cols.src == 0) return reduce_rows<kReduce, T, true>(tile, kernel.residence);
  reduce_rows<kReduce, T, false>(tile, kernel.residence);
}

template <Reduce kReduce, class T>
TileFunction reducer_for() {
  if constexpr (std::is_integral_v<T> && (kReduce == Reduce::Add || kReduce == Reduce::Mul)) {
    // Sums and products of signed integers have the bits of unsigned ones.
    return reduce_alike<kReduce, std::make_unsigned_t<T>>;
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Truth> ||
                       (kIsComplex<T> && kReduce == Reduce::Add)) {
    return reduce_alike<kReduce, T>;
  }
  return nullptr;
}

/// For a target and an operand that are both of `dtype`.
TileFunction alike_reducer(DType dtype, Reduce reduce) {
  return visit_reduce(reduce, [dtype](auto constant) {
    return visit_number(
        dtype, []<class T>(T /*type*/) { return reducer_for<decltype(constant)::value, T>(); });
  });
}

/// For a target narrower than the working type: pieces are widened, combined and narrowed again.
void reduce_widened(const Kernel& kernel, const Tile& tile) {
  constexpr int64_t kPiece = 256;
  const auto [target, source, reduce] = kernel.operation;
  const DType operand = operand_type(target, source, reduce);
  const DType working = working_type(operand);
  const int64_t size = working.size();
  const TileFunction reduce_buffers = alike_reducer(working, reduce);
  const CastFunction widen_target = cast_function(working, target);
  const CastFunction widen_operand = cast_function(working, operand);
  const CastFunction narrow_target = cast_function(target, working);
  alignas(kCacheLine) byte targets[kPiece * sizeof(std::complex<double>)];
  alignas(kCacheLine) byte operands[sizeof(targets)];
  const Loop cols = tile.cols;
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    const Ahead ahead = tile.ahead_of(row, cols.count * cols.dst);
    for (int64_t col = 0; col < cols.count; col += kPiece) {
      const int64_t count = std::min(kPiece, cols.count - col);
      for (int64_t i = 0; i < count * kernel.word; i += kCacheLine)
        __builtin_prefetch(ahead.dst + col * cols.dst + i);
      byte* dst = tile.dst_row(row) + col * cols.dst;
      widen_target(targets, dst, cols.dst, count);
      widen_operand(operands, tile.src_row(row) + col * cols.src, cols.src,
                    cols.src == 0 ? 1 : count);
      reduce_buffers(kernel, {targets, operands, {}, {count, size, cols.src == 0 ? 0 : size}});
      const bool is_spaced = cols.dst != kernel.word;
      narrow_target(is_spaced ? operands : dst, targets, size, count);
      if (is_spaced)
        word_mover(kernel.word)(kernel, {dst, operands, {}, {count, cols.dst, kernel.word}});
    }
  }
}

}  // namespace

TileFunction choose_run_reducer(DType target, DType operand, Reduce reduce, bool is_contiguous) {
  const DType working = working_type(operand);
  const TileFunction alike = alike_reducer(working, reduce);
  if (alike == nullptr || working == target) return is_contiguous ? alike : nullptr;
  // No one type holds both int64 and uint64.
  if (target.kind() == DType::Kind::Integer) return nullptr;
  // Converting a half-float on its own costs more than moving it to a buffer and back.
  return is_contiguous || target.size() == 2 ? reduce_widened : nullptr;
}

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_run_reducer);

TileFunction run_reducer(DType target, DType operand, Reduce reduce, bool is_contiguous) {
  return HWY_DYNAMIC_DISPATCH(choose_run_reducer)(target, operand, reduce, is_contiguous);
}

}  // namespace slicekit::cpu
#endif
