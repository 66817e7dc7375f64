// The casts that gain most from wide vectors: to and from float32, and between the other types that
// programs use all day.
#include <type_traits>

#include "core/elements.hpp"
#include "cpu/kernels/casts.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/vector_casts.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kPiece = 256;

/// Casts whole vectors of 16-bit floats, and returns how many elements that was.
/// Highway's emulation of float16, on other targets, mishandles infinities and rounding.
template <class To, class From>
HWY_INLINE int64_t cast_halves([[maybe_unused]] byte* dst, [[maybe_unused]] const byte* src,
                               [[maybe_unused]] int64_t count) {
  int64_t done = 0;
#if SLICEKIT_AVX2
  const hn::ScalableTag<float> floats;
  const hn::Rebind<hwy::float16_t, decltype(floats)> halves;
  constexpr int64_t kLanes = kVectorBytes / 4;
  if constexpr (std::is_same_v<From, Half>) {
    for (; done + kLanes <= count; done += kLanes) {
      store_bytes(dst + 4 * done, hn::PromoteTo(floats, load_bytes(src + 2 * done, halves)));
    }
  } else if constexpr (std::is_same_v<To, Half>) {
    for (; done + kLanes <= count; done += kLanes) {
      store_bytes(dst + 2 * done, hn::DemoteTo(halves, load_bytes(src + 4 * done, floats)));
    }
  } else if constexpr (std::is_same_v<To, BrainFloat>) {
    // A vector with a NaN, and all after it, is left to the general rule.
    const hn::RebindToSigned<decltype(floats)> words;
    for (; done + kLanes <= count; done += kLanes) {
      const auto values = load_bytes(src + 4 * done, floats);
      if (!hn::AllTrue(floats, values == values)) break;  // NOLINT(misc-redundant-expression)
      const auto bits = hn::BitCast(words, values);
      const auto half = hn::Set(words, 0x7fff) + (hn::ShiftRight<16>(bits) & hn::Set(words, 1));
      store_bytes(dst + 2 * done, hn::DemoteTo(hn::Rebind<std::int16_t, decltype(words)>(),
                                               hn::ShiftRight<16>(bits + half)));
    }
  }
#endif
  return done;
}

template <class To, class From>
HWY_INLINE void cast_contiguous(byte* HWY_RESTRICT dst, const byte* HWY_RESTRICT src,
                                int64_t count) {
  for (int64_t i = cast_halves<To, From>(dst, src, count); i < count; ++i) {
    store(dst + i * sizeof(To), convert<To>(load<From>(src + i * sizeof(From))));
  }
}

template <class To, class From>
void cast_vectors(byte* dst, const byte* src, int64_t src_stride, int64_t count) {
  if (src_stride == sizeof(From)) return cast_contiguous<To, From>(dst, src, count);
  if constexpr (!kIsMinifloat<To> && !kIsMinifloat<From>)
    return cast_elements<To, From>(dst, src, src_stride, count);
  // Converting a minifloat on its own costs more than moving it to a buffer first.
  From packed[kPiece];
  for (int64_t done = 0; done < count; done += kPiece) {
    const int64_t piece = std::min(kPiece, count - done);
#pragma GCC unroll 4
    for (int64_t i = 0; i < piece; ++i) packed[i] = load<From>(src + (done + i) * src_stride);
    cast_contiguous<To, From>(dst + done * sizeof(To), reinterpret_cast<const byte*>(packed),
                              piece);
  }
}

/// Rounding to odd first makes the two roundings equal to one.
template <class To>
void narrow_doubles(byte* dst, const byte* src, int64_t src_stride, int64_t count) {
  if (src_stride != sizeof(double)) return cast_elements<To, double>(dst, src, src_stride, count);
  float rounded[kPiece];
  for (int64_t done = 0; done < count; done += kPiece) {
    const int64_t piece = std::min(kPiece, count - done);
    for (int64_t i = 0; i < piece; ++i)
      rounded[i] = round_to_odd(load<double>(src + 8 * (done + i)));
    cast_contiguous<To, float>(dst + done * sizeof(To), reinterpret_cast<const byte*>(rounded),
                               piece);
  }
}

template <class T>
CastFunction with_float(bool to_float) {
  return to_float ? cast_vectors<float, T> : cast_vectors<T, float>;
}

}  // namespace

CastFunction choose_cast(DType to, DType from) {
  if (to == DType::Int64 && from == DType::Int32) return cast_vectors<int64_t, std::int32_t>;
  if (to == DType::Int32 && from == DType::Int64) return cast_vectors<std::int32_t, int64_t>;
  if (to == DType::Float64 && from == DType::Int64) return cast_vectors<double, int64_t>;
  if (to == DType::Float16 && from == DType::Float64) return narrow_doubles<Half>;
  if (to == DType::BFloat16 && from == DType::Float64) return narrow_doubles<BrainFloat>;
  const bool to_float = to == DType::Float32;
  if (!to_float && from != DType::Float32) return nullptr;
  switch (to_float ? from.code() : to.code()) {
    case DType::UInt8:
      return with_float<std::uint8_t>(to_float);
    case DType::Int16:
      return with_float<std::int16_t>(to_float);
    case DType::Int32:
      return with_float<std::int32_t>(to_float);
    case DType::Int64:
      return with_float<int64_t>(to_float);
    case DType::Float16:
      return with_float<Half>(to_float);
    case DType::BFloat16:
      return with_float<BrainFloat>(to_float);
    case DType::Float64:
      return with_float<double>(to_float);
    default:
      return nullptr;
  }
}

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_cast);

CastFunction vector_cast(DType to, DType from) {
  return HWY_DYNAMIC_DISPATCH(choose_cast)(to, from);
}

}  // namespace slicekit::cpu
#endif
