// Counts and lists the true elements of a mask.
#include <span>

#include "cpu/kernels/kernel.hpp"
#include "cpu/kernels/masks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/mask_lists.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/kernels/mask_bits-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {
namespace {

/// Stores `first` plus the position of each set bit, and may clobber a group's worth after them.
/// It does not branch on single bits, because no predictor can learn a mask.
HWY_INLINE void store_positions(MaskBits bits, int64_t first, std::uint16_t* positions) {
#if SLICEKIT_AVX512_VBMI
  const hn::ScalableTag<std::uint16_t> d;
  auto packed = hn::Iota(Bytes(), 0);
  // The zeroing form would wait for its destination's old value on AMD's cores.
  packed.raw = _mm512_mask_compress_epi8(packed.raw, bits, packed.raw);
  const auto base = hn::Set(d, static_cast<std::uint16_t>(first));
  const hn::Half<Bytes> half;
  store_bytes(positions, hn::Add(base, hn::PromoteTo(d, hn::LowerHalf(half, packed))));
  if (count_bits(bits) <= 16) return;  // Taken by all of a sparse mask, and by none of a dense one.
  store_bytes(positions + 32, hn::Add(base, hn::PromoteTo(d, hn::UpperHalf(half, packed))));
#elif HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<std::uint16_t, 8> d;
  const hn::Rebind<std::uint8_t, decltype(d)> narrow;
  auto base = hn::Set(d, static_cast<std::uint16_t>(first));
#pragma GCC unroll 8
  for (int i = 0; i < kGroup; i += 8, bits >>= 8) {
    store_bytes(positions,
                hn::Add(base, hn::PromoteTo(d, load_bytes(&kSetBits[bits & 255], narrow))));
    positions += count_bits(bits & 255);
    base = hn::Add(base, hn::Set(d, 8));
  }
#else
  for (; bits != 0; bits &= bits - 1) *positions++ = first + __builtin_ctzll(bits);
#endif
}

/// The same for a group that seldom has more than a few. The first are stored whether or not they
/// exist, which costs less than a branch on their number does.
HWY_INLINE void store_few_positions(MaskBits bits, int64_t first, std::uint16_t* positions) {
  do {
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i, bits &= bits - 1) *positions++ = first + std::countr_zero(bits);
  } while (bits != 0);
}

template <bool kIsSparse>
HWY_INLINE void store_groups(std::span<const MaskBits> groups, std::uint16_t* positions) {
  for (int64_t first = 0; const MaskBits bits : groups) {
    (kIsSparse ? store_few_positions : store_positions)(bits, first, positions);
    positions += count_bits(bits);
    first += kGroup;
  }
}

}  // namespace

int64_t count_true(const byte* mask, int64_t count) {
  int64_t found = 0;
  for (int64_t i = 0; i < count; i += kGroup) {
    __builtin_prefetch(mask + i + kPrefetchBytes);
    found += count_bits(group_bits(mask + i, count - i));
  }
  return found;
}

int64_t list_true(const byte* mask, int64_t count, int64_t first, int64_t stride,
                  int64_t* offsets) {
  MaskBits groups[kLongestListed / kGroup];
  int64_t found = 0;
  for (int64_t i = 0; i < count; i += kGroup) {
    __builtin_prefetch(mask + i + kPrefetchBytes);
    found += count_bits(groups[i / kGroup] = group_bits(mask + i, count - i));
  }
  std::uint16_t positions[kLongestListed + kGroup];
  const std::span used(groups, ceil_div(count, kGroup));
  const bool is_sparse = !SLICEKIT_AVX512_VBMI && found <= 2 * std::ssize(used);
  is_sparse ? store_groups<true>(used, positions) : store_groups<false>(used, positions);
  for (int64_t i = 0; i < found; ++i) offsets[i] = first + positions[i] * stride;
  return found;
}

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(count_true);
HWY_EXPORT(list_true);

int64_t count_true(const byte* mask, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(count_true)(mask, count);
}

int64_t list_true(const byte* mask, int64_t count, int64_t first, int64_t stride,
                  int64_t* offsets) {
  return HWY_DYNAMIC_DISPATCH(list_true)(mask, count, first, stride, offsets);
}

}  // namespace slicekit::cpu
#endif
