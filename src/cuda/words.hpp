#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <tuple>

#include "core/basics.hpp"
#include "core/text.hpp"
#include "slicekit/errors.hpp"

// What one thread loads or stores at once. A GPU faults on a misaligned access, so the word is the
// widest that every address allows.
namespace slicekit::cuda {

inline constexpr int kThreads = 256;
/// That many leave each thread 64 registers, which its loads in flight need.
inline constexpr int kBlocksOnMultiprocessor = 4;
inline constexpr int64_t kWidestWord = 16;

inline unsigned grid_of(int64_t blocks) {
  if (blocks > std::numeric_limits<int>::max())
    fail<ValueError>("the selection is too large for one call on a GPU; take it in parts");
  return static_cast<unsigned>(blocks);
}

template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Lanes {
  constexpr T& operator[](int lane) { return lanes[lane]; }
  constexpr const T& operator[](int lane) const { return lanes[lane]; }

  T lanes[kCount];
};

using Wide = Lanes<std::uint32_t, 4>;

template <class Visitor>
constexpr decltype(auto) visit_word(int64_t bytes, const Visitor& visitor) {
  switch (bytes) {
    case 1:
      return visitor(std::uint8_t{});
    case 2:
      return visitor(std::uint16_t{});
    case 4:
      return visitor(std::uint32_t{});
    case 8:
      return visitor(std::uint64_t{});
    default:
      return visitor(Wide{});
  }
}

/// The word that has the size of a `T`.
template <class T>
using WordOf = std::tuple_element_t<
    std::countr_zero(sizeof(T)),
    std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Wide>>;

/// The `T` that the first bytes of `bits` hold.
template <class T>
constexpr T from_bits(const Wide& bits) {
  if constexpr (sizeof(T) == sizeof(Wide)) {
    return std::bit_cast<T>(bits);
  } else {
    return std::bit_cast<T>(static_cast<WordOf<T>>(std::uint64_t{bits[1]} << 32 | bits[0]));
  }
}

template <class T>
constexpr Wide to_bits(const T& value) {
  if constexpr (sizeof(T) == sizeof(Wide)) {
    return std::bit_cast<Wide>(value);
  } else {
    const std::uint64_t word = std::bit_cast<WordOf<T>>(value);
    return {static_cast<std::uint32_t>(word), static_cast<std::uint32_t>(word >> 32)};
  }
}

/// The first `bytes` of `bits`, a power of two, repeated to fill them.
constexpr Wide repeated(Wide bits, int64_t bytes) {
  if (bytes == 1) bits[0] = (bits[0] & 0xff) * 0x01010101;
  if (bytes == 2) bits[0] = (bits[0] & 0xffff) * 0x00010001;
  if (bytes <= 4) bits[1] = bits[0];
  return bytes <= 8 ? Wide{bits[0], bits[1], bits[0], bits[1]} : bits;
}

/// Gathers the low bits of addresses and strides.
class Alignment {
 public:
  void add(int64_t bytes) { bits_ |= bytes; }
  void add(const byte* address) { bits_ |= reinterpret_cast<std::uintptr_t>(address); }

  int64_t bytes() const { return int64_t{1} << std::countr_zero(bits_); }

 private:
  std::uint64_t bits_ = kWidestWord;
};

}  // namespace slicekit::cuda
