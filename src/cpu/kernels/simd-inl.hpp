// What the vector kernels share. Highway includes this once for each target.
#if defined(SLICEKIT_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SLICEKIT_SIMD_INL
#undef SLICEKIT_SIMD_INL
#else
#define SLICEKIT_SIMD_INL
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

#include "core/basics.hpp"
#include "core/minifloat.hpp"

// Highway numbers its x86 targets downwards. It has no portable form of AVX-512's byte permutation
// and expansion in version 1.0, so the kernels use intrinsics for those.
#undef SLICEKIT_AVX2
#undef SLICEKIT_AVX512
#undef SLICEKIT_AVX512_VBMI
#define SLICEKIT_AVX2 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)
#define SLICEKIT_AVX512 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)
#define SLICEKIT_AVX512_VBMI (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL)

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::ScalableTag<std::uint8_t>;
inline constexpr int64_t kVectorBytes = HWY_LANES(std::uint8_t);

/// Vectors are loaded and stored as bytes, whatever they hold, because arrays may be misaligned.
template <class D = Bytes>
HWY_INLINE auto load_bytes(const void* from, D d = {}) {
  const hn::Repartition<std::uint8_t, D> bytes;
  return hn::BitCast(d, hn::LoadU(bytes, static_cast<const std::uint8_t*>(from)));
}

template <class V>
HWY_INLINE void store_bytes(void* to, V vector) {
  const hn::Repartition<std::uint8_t, hn::DFromV<V>> bytes;
  hn::StoreU(hn::BitCast(bytes, vector), bytes, static_cast<std::uint8_t*>(to));
}

/// Copies to a whole cache line, with stores that bypass the caches.
HWY_INLINE void stream_line(byte* dst, const byte* src) {
#if HWY_TARGET == HWY_SCALAR
  std::memcpy(dst, src, kCacheLine);
#else
  for (int i = 0; i < kCacheLine; i += kVectorBytes)
    hn::Stream(load_bytes(src + i), Bytes(), reinterpret_cast<std::uint8_t*>(dst + i));
#endif
}

#if SLICEKIT_AVX2
/// Loads elements of `T`, which are those of `Floats`, or 16-bit floats to be widened to float32.
template <class T, class Floats>
HWY_INLINE auto load_wide(const byte* from, Floats floats) {
  if constexpr (std::is_same_v<T, hn::TFromD<Floats>>) {
    return load_bytes(from, floats);
  } else if constexpr (std::is_same_v<T, Half>) {
    return hn::PromoteTo(floats, load_bytes(from, hn::Rebind<hwy::float16_t, Floats>()));
  } else {
    const auto bits = load_bytes(from, hn::Rebind<std::uint16_t, Floats>());
    return hn::BitCast(floats,
                       hn::ShiftLeft<16>(hn::PromoteTo(hn::Rebind<std::uint32_t, Floats>(), bits)));
  }
}
#endif

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
