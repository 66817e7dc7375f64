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

/// Runs are cut into pieces of this size, and the memory for a later piece is requested before
/// each.
constexpr int64_t kPieceBytes = 512;

using PieceFunction = void (*)(byte* dst, const byte* src, int64_t count);

template <Reduce kReduce, class T>
void reduce_piece(byte* HWY_RESTRICT dst, const byte* HWY_RESTRICT src, int64_t count) {
  for (int64_t i = 0; i < count * int64_t{sizeof(T)}; i += sizeof(T)) {
    store(dst + i, combine<kReduce>(load<T>(dst + i), load<T>(src + i)));
  }
}

/// Sums and products of signed integers have the bits of unsigned ones.
template <Reduce kReduce, class T>
PieceFunction piece_for() {
  if constexpr (std::is_integral_v<T> && (kReduce == Reduce::Add || kReduce == Reduce::Mul)) {
    return reduce_piece<kReduce, std::make_unsigned_t<T>>;
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Truth> ||
                       (kIsComplex<T> && kReduce == Reduce::Add)) {
    return reduce_piece<kReduce, T>;
  }
  return nullptr;
}

PieceFunction piece_function(DType dtype, Reduce reduce) {
  return visit_reduce(reduce, [dtype](auto constant) {
    return visit_number(
        dtype, []<class T>(T /*type*/) { return piece_for<decltype(constant)::value, T>(); });
  });
}

/// Minifloats are combined as float32, and so is anything narrower with a float32 operand.
DType working_type(DType operand) {
  return operand.kind() == DType::Kind::Floating && operand.size() < 4 ? DType::Float32 : operand;
}

/// Combines pieces of a run, through buffers where a type is not the one that the work is done in.
class PieceReducer {
 public:
  PieceReducer(Operation operation, bool operand_is_constant) {
    const DType target = operation.dst;
    const DType operand = operand_type(target, operation.src, operation.reduce);
    const DType working = working_type(operand);
    reduce_ = piece_function(working, operation.reduce);
    target_size_ = target.size();
    working_size_ = working.size();
    if (target != working) widen_target_ = cast_function(working, target);
    if (target != working) narrow_target_ = cast_function(target, working);
    if (operand != working || operand_is_constant) widen_operand_ = cast_function(working, operand);
  }

  HWY_INLINE void operator()(byte* dst, const byte* src, int64_t src_stride, int64_t count) {
    if (widen_operand_ != nullptr) {
      const bool is_ready = src_stride == 0 && src == buffered_constant_;
      if (!is_ready) widen_operand_(operands_, src, src_stride, count);
      buffered_constant_ = src;
      src = operands_;
    }
    if (widen_target_ == nullptr) return reduce_(dst, src, count);
    widen_target_(targets_, dst, target_size_, count);
    reduce_(targets_, src, count);
    narrow_target_(dst, targets_, working_size_, count);
  }

 private:
  PieceFunction reduce_;
  CastFunction widen_target_ = nullptr;
  CastFunction narrow_target_ = nullptr;
  CastFunction widen_operand_ = nullptr;
  int64_t target_size_;
  int64_t working_size_;
  const byte* buffered_constant_ = nullptr;  // A row's first piece is its longest.
  alignas(kCacheLine) byte targets_[8 * kPieceBytes];
  alignas(kCacheLine) byte operands_[8 * kPieceBytes];
};

HWY_INLINE void prefetch_bytes(const byte* first, int64_t size) {
  for (int64_t i = 0; i < size; i += kCacheLine) __builtin_prefetch(first + i);
}

void reduce_runs(const Kernel& kernel, const Tile& shared) {
  const Tile tile = shared;
  const Loop cols = tile.cols;
  PieceReducer reduce(kernel.operation, cols.src == 0);
  const int64_t longest = kPieceBytes / kernel.word;
  const int64_t row_bytes = cols.count * kernel.word;
  const int64_t distance = rows_to_prefetch(row_bytes);
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    byte* dst = tile.dst_row(row);
    const byte* src = tile.src_row(row);
    const int64_t later = tile.row_ahead(row, distance);
    const bool is_long = row_bytes > 4 * kPrefetchBytes;
    const byte* dst_ahead = is_long ? dst + kPrefetchBytes : tile.dst_row(later);
    const byte* src_ahead = is_long ? src + kPrefetchBytes : tile.src_row(later);
    for (int64_t col = 0; col < cols.count; col += longest) {
      const int64_t count = std::min(longest, cols.count - col);
      prefetch_bytes(dst_ahead + col * cols.dst, count * cols.dst);
      prefetch_bytes(src_ahead + col * cols.src, count * cols.src);
      reduce(dst + col * cols.dst, src + col * cols.src, cols.src, count);
    }
  }
}

}  // namespace

TileFunction choose_run_reducer(DType target, DType operand, Reduce reduce) {
  // No one type holds both int64 and uint64.
  const bool mixes_integers = target != operand && target.kind() == DType::Kind::Integer;
  return !mixes_integers && piece_function(working_type(operand), reduce) ? reduce_runs : nullptr;
}

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_run_reducer);

TileFunction run_reducer(DType target, DType operand, Reduce reduce) {
  return HWY_DYNAMIC_DISPATCH(choose_run_reducer)(target, operand, reduce);
}

}  // namespace slicekit::cpu
#endif
