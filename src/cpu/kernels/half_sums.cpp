// Sums of float16 with the hardware's own conversions, which need no buffer between them.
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

template <int kLanes>
HWY_INLINE void add_lanes(byte* dst, const byte* src) {
  const hn::FixedTag<float, kLanes> floats;
  const hn::Rebind<hwy::float16_t, decltype(floats)> halves;
  const auto sums = hn::Add(hn::PromoteTo(floats, load_bytes(dst, halves)),
                            hn::PromoteTo(floats, load_bytes(src, halves)));
  store_bytes(dst, hn::DemoteTo(halves, sums));
}

/// Each narrower vector takes what the one before it leaves.
template <int kLanes>
HWY_INLINE void add_run(byte* dst, const byte* src, int64_t count) {
  for (; count >= kLanes; count -= kLanes, dst += 2 * kLanes, src += 2 * kLanes)
    add_lanes<kLanes>(dst, src);
  if constexpr (kLanes > 1) add_run<kLanes / 2>(dst, src, count);
}

void add_tile(const Kernel& /*kernel*/, const Tile& shared) {
  const Tile tile = shared;
  if (tile.cols.dst != 2 || tile.cols.src != 2)
    return for_each_word(tile, [](byte* dst, const byte* src) HWY_ATTR { add_lanes<1>(dst, src); });
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    __builtin_prefetch(tile.ahead_of(row, 2 * tile.cols.count).dst);
    add_run<kVectorBytes / 4>(tile.dst_row(row), tile.src_row(row), tile.cols.count);
  }
}

}  // namespace

TileFunction choose_half_adder() { return add_tile; }
#else
TileFunction choose_half_adder() { return nullptr; }
#endif

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_half_adder);

TileFunction half_adder(DType target, DType operand, Reduce reduce) {
  const bool suits = target == DType::Float16 && operand == target && reduce == Reduce::Add;
  return suits ? HWY_DYNAMIC_DISPATCH(choose_half_adder)() : nullptr;
}

}  // namespace slicekit::cpu
#endif
