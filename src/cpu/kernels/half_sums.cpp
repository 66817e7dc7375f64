// Sums of 16-bit floats that are widened in registers, and so need no buffer between the steps.
#include "core/minifloat.hpp"
#include "cpu/kernels/each_word.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/half_sums.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {

#if SLICEKIT_AVX2
namespace {

template <class T, class Value, int kLanes>
HWY_INLINE void add_lanes(byte* dst, const byte* src) {
  const hn::FixedTag<float, kLanes> floats;
  const auto sums = hn::Add(load_wide<T>(dst, floats), load_wide<Value>(src, floats));
  if constexpr (std::is_same_v<T, float>) {
    store_bytes(dst, sums);
  } else {
    store_bytes(dst, hn::DemoteTo(hn::Rebind<hwy::float16_t, decltype(floats)>(), sums));
  }
}

/// Each narrower vector takes what the one before it leaves.
template <class T, class Value, int kLanes>
HWY_INLINE void add_run(byte* dst, const byte* src, int64_t count) {
  for (; count >= kLanes; count -= kLanes, dst += sizeof(T) * kLanes, src += 2 * kLanes)
    add_lanes<T, Value, kLanes>(dst, src);
  if constexpr (kLanes > 1) {
    if (count > 0) add_run<T, Value, kLanes / 2>(dst, src, count);
  }
}

template <class T, class Value>
void add_tile(const Kernel& /*kernel*/, const Tile& shared) {
  const Tile tile = shared;
  if (tile.cols.dst != sizeof(T) || tile.cols.src != 2) {
    return for_each_word(
        tile, [](byte* dst, const byte* src) HWY_ATTR { add_lanes<T, Value, 1>(dst, src); });
  }
  constexpr int64_t kInLine = kCacheLine / 2;
  const int64_t count = tile.cols.count;
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    byte* dst = tile.dst_row(row);
    const byte* src = tile.src_row(row);
    const Ahead ahead = tile.ahead_of(row, 2 * count);
    int64_t i = 0;
    for (; i + kInLine <= count; i += kInLine) {
      if (sizeof(T) == 2) __builtin_prefetch(ahead.dst + 2 * i);
      __builtin_prefetch(ahead.src + 2 * i);
      add_run<T, Value, kVectorBytes / 4>(dst + sizeof(T) * i, src + 2 * i, kInLine);
    }
    __builtin_prefetch(ahead.dst + sizeof(T) * count - 1);
    __builtin_prefetch(ahead.src + 2 * count - 1);
    add_run<T, Value, kVectorBytes / 4>(dst + sizeof(T) * i, src + 2 * i, count - i);
  }
}

}  // namespace

TileFunction choose_half_adder(DType target, DType operand) {
  if (target == DType::Float16) return operand == target ? add_tile<Half, Half> : nullptr;
  if (target != DType::Float32) return nullptr;
  if (operand == DType::Float16) return add_tile<float, Half>;
  return operand == DType::BFloat16 ? add_tile<float, BrainFloat> : nullptr;
}
#else
TileFunction choose_half_adder(DType /*target*/, DType /*operand*/) { return nullptr; }
#endif

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_half_adder);

TileFunction half_adder(DType target, DType operand, Reduce reduce) {
  const bool may_suit = operand.size() == 2 && reduce == Reduce::Add;
  return may_suit ? HWY_DYNAMIC_DISPATCH(choose_half_adder)(target, operand) : nullptr;
}

}  // namespace slicekit::cpu
#endif
