// Compresses, expands and fills under a mask, a vector at a time and with no list of positions.
#include "cpu/kernels/kernel.hpp"
#include "cpu/kernels/masks.hpp"
#include "cpu/kernels/move_word.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/mask_moves.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/kernels/mask_bits-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {
namespace {

/// The CPU compresses and expands lanes of `T` itself.
template <class T>
constexpr bool kIsNative = SLICEKIT_AVX512_VBMI || (SLICEKIT_AVX512 && sizeof(T) >= 4);

/// A store can leave out lanes of `T`, so that bytes outside the selection are never written.
template <class T>
constexpr bool kHasMaskedStore = SLICEKIT_AVX512 || (SLICEKIT_AVX2 && sizeof(T) >= 4);

/// Eight lanes of `T` can be permuted by a row of `kSetBits`.
template <class T>
constexpr bool kHasTableCompress =
    HWY_TARGET != HWY_SCALAR && 8 * sizeof(T) <= kVectorBytes && sizeof(T) <= 4;

template <MaskMove kMove, class T>
constexpr int kLanes = kMove == MaskMove::Compress && !kIsNative<T> ? 8 : kVectorBytes / sizeof(T);

/// Four words of three bytes fit one short vector, which reaches into two more.
using Pixel = std::array<byte, 3>;

template <>
[[maybe_unused]] constexpr int kLanes<MaskMove::Compress, Pixel> = 4;

/// The words that the vectors of one group read or write.
template <class T>
constexpr int kReach = kGroup + (std::is_same_v<T, Pixel> ? 2 : 0);

template <class D>
HWY_INLINE auto lanes_of(D d, MaskBits bits) {
  return hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&bits));
}

#if SLICEKIT_AVX512
template <class T>
HWY_INLINE auto compress_natively(hn::Vec<hn::ScalableTag<T>> words, MaskBits bits) {
  if constexpr (sizeof(T) == 1) words.raw = _mm512_mask_compress_epi8(words.raw, bits, words.raw);
  if constexpr (sizeof(T) == 2) words.raw = _mm512_mask_compress_epi16(words.raw, bits, words.raw);
  if constexpr (sizeof(T) == 4) words.raw = _mm512_mask_compress_epi32(words.raw, bits, words.raw);
  if constexpr (sizeof(T) == 8) words.raw = _mm512_mask_compress_epi64(words.raw, bits, words.raw);
  return words;
}

template <class T>
HWY_INLINE auto expand_natively(hn::Vec<hn::ScalableTag<T>> words, MaskBits bits) {
  if constexpr (sizeof(T) == 1) words.raw = _mm512_mask_expand_epi8(words.raw, bits, words.raw);
  if constexpr (sizeof(T) == 2) words.raw = _mm512_mask_expand_epi16(words.raw, bits, words.raw);
  if constexpr (sizeof(T) == 4) words.raw = _mm512_mask_expand_epi32(words.raw, bits, words.raw);
  if constexpr (sizeof(T) == 8) words.raw = _mm512_mask_expand_epi64(words.raw, bits, words.raw);
  return words;
}
#endif

/// Highway's own CompressStore is an order of magnitude slower in version 1.0.
template <class D>
HWY_INLINE auto compress_by_table(D d, hn::Vec<D> words, MaskBits bits) {
  const auto positions = load_bytes(&kSetBits[bits], hn::Rebind<std::uint8_t, D>());
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    return hn::TableLookupBytes(words, positions);
  } else if constexpr (sizeof(hn::TFromD<D>) == 2) {
    const auto pairs = hn::Mul(hn::PromoteTo(d, positions), hn::Set(d, 0x0202));
    return hn::TableLookupBytes(words, hn::Add(pairs, hn::Set(d, 0x0100)));
  } else {
    return hn::TableLookupLanes(words, hn::IndicesFromVec(d, hn::PromoteTo(d, positions)));
  }
}

/// Moves one vector's worth. On the consecutive side it reads or writes a whole vector.
template <MaskMove kMove, class T>
HWY_INLINE void move_vector(byte* dst, const byte* src, MaskBits bits,
                            [[maybe_unused]] T constant) {
  const hn::FixedTag<T, kLanes<kMove, T>> d;
  if constexpr (kMove == MaskMove::Fill) {
    hn::BlendedStore(hn::Set(d, constant), lanes_of(d, bits), d, reinterpret_cast<T*>(dst));
  } else if constexpr (kMove == MaskMove::Copy) {
    hn::BlendedStore(load_bytes(src, d), lanes_of(d, bits), d, reinterpret_cast<T*>(dst));
  } else if constexpr (!kIsNative<T>) {
    store_bytes(dst, compress_by_table(d, load_bytes(src, d), bits));
#if SLICEKIT_AVX512
  } else if constexpr (kMove == MaskMove::Compress) {
    store_bytes(dst, compress_natively<T>(load_bytes(src, d), bits));
  } else {
    hn::BlendedStore(expand_natively<T>(load_bytes(src, d), bits), lanes_of(d, bits), d,
                     reinterpret_cast<T*>(dst));
#endif
  }
}

#if !SLICEKIT_AVX512_VBMI && HWY_TARGET != HWY_SCALAR
/// For each four bits of a mask, the bytes of the true ones among four pixels.
alignas(16) constexpr auto kPixelBytes = [] {
  std::array<std::array<std::uint8_t, 16>, 16> table{};
  for (int bits = 0; bits < 16; ++bits) {
    for (int i = 0; i < 12; ++i) table[bits][i] = 3 * kSetBits[bits][i / 3] + i % 3;
  }
  return table;
}();

template <>
HWY_INLINE void move_vector<MaskMove::Compress>(byte* dst, const byte* src, MaskBits bits,
                                                Pixel /*constant*/) {
  const hn::FixedTag<std::uint8_t, 16> d;
  store_bytes(dst, hn::TableLookupBytes(load_bytes(src, d), load_bytes(&kPixelBytes[bits], d)));
}
#endif

/// Where the word at `position` of the mask, the `moved`th true one, lies on each side.
template <MaskMove kMove, class T>
HWY_INLINE Offsets place_of(int64_t position, int64_t moved) {
  constexpr int64_t kWord = sizeof(T);
  if constexpr (kMove == MaskMove::Compress) return {moved * kWord, position * kWord};
  if constexpr (kMove == MaskMove::Copy) return {position * kWord, position * kWord};
  return {position * kWord, kMove == MaskMove::Expand ? moved * kWord : 0};
}

template <MaskMove kMove, class T>
HWY_INLINE void move_group(byte* dst, const byte* src, MaskBits bits, T constant) {
  constexpr int kStep = kLanes<kMove, T>;
  int64_t moved = 0;
#pragma GCC unroll 16
  for (int i = 0; i < kGroup; i += kStep) {
    const MaskBits part = (bits >> i) & (~MaskBits{0} >> (kGroup - kStep));
    const Offsets place = place_of<kMove, T>(i, moved);
    if (i * sizeof(T) % kCacheLine < kStep * sizeof(T)) {
      __builtin_prefetch(dst + place.dst + kPrefetchBytes);
      if (kMove != MaskMove::Fill) __builtin_prefetch(src + place.src + kPrefetchBytes);
    }
    move_vector<kMove, T>(dst + place.dst, src + place.src, part, constant);
    moved += count_bits(part);
  }
}

template <MaskMove kMove, class T>
int64_t move_masked(byte* dst, const byte* src, const byte* mask, int64_t count, int64_t room,
                    int64_t /*word*/) {
  const T constant = kMove == MaskMove::Fill ? load<T>(src) : T{};
  int64_t moved = 0;
  for (int64_t i = 0; i < count; i += kGroup) {
    MaskBits bits = group_bits(mask + i, count - i);
    if (i + kReach<T> <= count && moved + kReach<T> <= room) {
      const Offsets place = place_of<kMove, T>(i, moved);
      if (bits != 0) move_group<kMove, T>(dst + place.dst, src + place.src, bits, constant);
      moved += count_bits(bits);
      continue;
    }
    // Near either side's end, whole vectors would reach past it.
    for (; bits != 0 && moved < room; bits &= bits - 1, ++moved) {
      const Offsets place = place_of<kMove, T>(i + __builtin_ctzll(bits), moved);
      store(dst + place.dst, load<T>(src + place.src));
    }
  }
  return moved;
}

#if SLICEKIT_AVX512_VBMI
/// Words of other sizes, such as pixels and points, move as bytes under a mask that repeats each
/// element `word` times.
template <MaskMove kMove>
int64_t move_masked_bytes(byte* dst, const byte* src, const byte* mask, int64_t count, int64_t room,
                          int64_t word) {
  const auto lowest = [](int64_t bits) HWY_ATTR { return _bzhi_u64(~MaskBits{0}, bits); };
  std::uint8_t owners[kVectorBytes];
  byte repeated[kVectorBytes];
  for (int i = 0, owner = 0, part = 0; i < kVectorBytes; ++i) {
    owners[i] = owner;
    repeated[i] = kMove == MaskMove::Fill ? src[part] : byte{0};
    if (++part == word) owner += 1, part = 0;
  }
  const int64_t step = kVectorBytes / word;
  const __m512i spread = load_bytes(owners).raw;
  const auto constant = load_bytes(repeated);
  int64_t moved = 0;  // In bytes.
  for (int64_t i = 0; i < count; i += step) {
    const __m512i truths = _mm512_permutexvar_epi8(
        spread, _mm512_maskz_loadu_epi8(lowest(std::min(step, count - i)), mask + i));
    const MaskBits bits = _mm512_test_epi8_mask(truths, truths);
    const int64_t size = count_bits(bits);
    if (moved + size > room * word) break;
    const Offsets place = place_of<kMove, std::uint8_t>(i * word, moved);
    __builtin_prefetch(dst + place.dst + kPrefetchBytes);
    __builtin_prefetch(src + place.src + kPrefetchBytes);
    constexpr bool kCompresses = kMove == MaskMove::Compress;
    auto bytes = constant;
    if constexpr (kMove == MaskMove::Copy) {
      bytes.raw = _mm512_maskz_loadu_epi8(bits, src + place.src);
    } else if constexpr (kMove != MaskMove::Fill) {
      bytes.raw = _mm512_maskz_loadu_epi8(kCompresses ? bits : lowest(size), src + place.src);
      bytes = kCompresses ? compress_natively<std::uint8_t>(bytes, bits)
                          : expand_natively<std::uint8_t>(bytes, bits);
    }
    _mm512_mask_storeu_epi8(dst + place.dst, kCompresses ? lowest(size) : bits, bytes.raw);
    moved += size;
  }
  return moved / word;
}
#endif

/// Without a masked store. The last true element of a group is copied again until a batch is full,
/// which costs less than a branch on their number does.
template <class Move>
int64_t copy_singly(byte* dst, const byte* src, const byte* mask, int64_t count, int64_t /*room*/,
                    int64_t word) {
  int64_t moved = 0;
  for (int64_t i = 0; i < count; i += kGroup, dst += kGroup * word, src += kGroup * word) {
    MaskBits bits = group_bits(mask + i, count - i);
    const MaskBits last = std::bit_floor(bits);
    for (int64_t line = 0; bits != 0 && word <= 8 && line < kGroup * word; line += kCacheLine) {
      __builtin_prefetch(dst + line + kPrefetchBytes);
      __builtin_prefetch(src + line + kPrefetchBytes);
    }
    moved += count_bits(bits);
    while (bits != 0) {
#pragma GCC unroll 8
      for (int k = 0; k < 8; ++k, bits &= bits - 1) {
        const int64_t at = __builtin_ctzll(bits | last) * word;
        Move{word}(dst + at, src + at);
      }
    }
  }
  return moved;
}

MaskKernel choose_for_bytes([[maybe_unused]] MaskMove move, [[maybe_unused]] int64_t word) {
#if SLICEKIT_AVX512_VBMI
  if (move == MaskMove::Compress) return move_masked_bytes<MaskMove::Compress>;
  if (move == MaskMove::Copy) return move_masked_bytes<MaskMove::Copy>;
  return move == MaskMove::Expand ? move_masked_bytes<MaskMove::Expand>
                                  : move_masked_bytes<MaskMove::Fill>;
#elif HWY_TARGET != HWY_SCALAR
  return move == MaskMove::Compress && word == 3 ? move_masked<MaskMove::Compress, Pixel> : nullptr;
#else
  return nullptr;
#endif
}

template <class T>
MaskKernel choose_for([[maybe_unused]] MaskMove move) {
  if constexpr (kIsNative<T> || kHasTableCompress<T>) {
    if (move == MaskMove::Compress) return move_masked<MaskMove::Compress, T>;
  }
  if constexpr (kIsNative<T>) {
    if (move == MaskMove::Expand) return move_masked<MaskMove::Expand, T>;
  }
  if constexpr (kHasMaskedStore<T>) {
    if (move == MaskMove::Fill) return move_masked<MaskMove::Fill, T>;
    if (move == MaskMove::Copy) return move_masked<MaskMove::Copy, T>;
  }
  return nullptr;
}

MaskKernel vector_kernel_for(MaskMove move, int64_t word) {
  switch (word) {
    case 1:
      return choose_for<std::uint8_t>(move);
    case 2:
      return choose_for<std::uint16_t>(move);
    case 4:
      return choose_for<std::uint32_t>(move);
    case 8:
      return choose_for<std::uint64_t>(move);
    default:
      return word <= kLongestMaskedWord ? choose_for_bytes(move, word) : nullptr;
  }
}

}  // namespace

MaskKernel choose_mask_kernel(MaskMove move, int64_t word) {
  static constexpr auto kCopiers =
      by_size_class([]<class Move>(Move /*type*/) -> MaskKernel { return copy_singly<Move>; });
  const MaskKernel kernel = vector_kernel_for(move, word);
  return kernel == nullptr && move == MaskMove::Copy ? kCopiers[size_class(word)] : kernel;
}

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_mask_kernel);

MaskKernel mask_kernel(MaskMove move, int64_t word) {
  return HWY_DYNAMIC_DISPATCH(choose_mask_kernel)(move, word);
}

}  // namespace slicekit::cpu
#endif
