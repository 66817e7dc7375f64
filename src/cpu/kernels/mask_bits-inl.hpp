// A mask as bits, 64 elements at a time. Highway includes this once for each target.
#if defined(SLICEKIT_MASK_BITS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SLICEKIT_MASK_BITS_INL
#undef SLICEKIT_MASK_BITS_INL
#else
#define SLICEKIT_MASK_BITS_INL
#endif

#include <array>
#include <cstdint>
#include <cstring>

#include "cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {

using MaskBits = std::uint64_t;
inline constexpr int64_t kGroup = 64;

/// For each byte, the positions of its set bits, lowest first.
inline constexpr auto kSetBits = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table{};
  for (int bits = 0; bits < 256; ++bits) {
    for (int position = 0, found = 0; position < 8; ++position) {
      if ((bits >> position) & 1) table[bits][found++] = position;
    }
  }
  return table;
}();

HWY_INLINE int64_t count_bits(MaskBits bits) { return __builtin_popcountll(bits); }

HWY_INLINE MaskBits whole_group_bits(const byte* mask) {
  MaskBits bits = 0;
  for (int i = 0; i < kGroup; i += kVectorBytes) {
    MaskBits zeros = 0;
    hn::StoreMaskBits(Bytes(), hn::Eq(load_bytes(mask + i), hn::Zero(Bytes())),
                      reinterpret_cast<std::uint8_t*>(&zeros));
    bits |= zeros << i;
  }
  return ~bits;
}

/// Reads no further than the `left` elements that remain.
HWY_INLINE MaskBits group_bits(const byte* mask, int64_t left) {
  if (left >= kGroup) return whole_group_bits(mask);
#if SLICEKIT_AVX512
  const __m512i bytes = _mm512_maskz_loadu_epi8((MaskBits{1} << left) - 1, mask);
  return _mm512_test_epi8_mask(bytes, bytes);
#else
  MaskBits bits = 0;
  for (int i = 0; i < left; ++i) bits |= static_cast<MaskBits>(mask[i] != byte{0}) << i;
  return bits;
#endif
}

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
