#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace slicekit {

/// How a narrow floating-point format spends its special bit patterns.
enum class Specials : std::uint8_t {
  Ieee,          ///< The highest exponent holds the infinities and the NaNs.
  Finite,        ///< No infinity. Only all ones is NaN.
  UnsignedZero,  ///< No infinity. What would be negative zero is NaN.
};

/// A float of 8 or 16 bits. The conversions have no branches that a compiler could not vectorise.
template <int kExponentBits, int kMantissaBits, Specials kSpecials = Specials::Ieee>
struct Minifloat {
  using Bits = std::conditional_t<(kExponentBits + kMantissaBits > 7), std::uint16_t, std::uint8_t>;
  Bits bits;

  /// Rounds to the nearest, ties to even. What is too large becomes infinity, or NaN without one.
  [[gnu::always_inline]] static constexpr Minifloat from(float value) {
    const auto wide = std::bit_cast<Word>(value);
    const Word magnitude = wide & ~kFloatSign;
    const Word rebased = magnitude - kRebase;
    Word narrow = (rebased + (Word{1} << (kShift - 1)) - 1 + ((rebased >> kShift) & 1)) >> kShift;
    if constexpr (kRebase != 0) {
      // Adding a number whose last bit is one subnormal step makes the hardware do the rounding.
      const float aligner = power_of_two(kSubnormalStep + 23);
      const Word subnormal = std::bit_cast<Word>(std::bit_cast<float>(magnitude) + aligner) -
                             std::bit_cast<Word>(aligner);
      narrow = magnitude < kRebase + (Word{1} << 23) ? subnormal : narrow;
      narrow = narrow > kLargest ? kLargest + 1 : narrow;
    }
    narrow = magnitude > kFloatInfinity ? kNan : narrow;
    const bool is_signed = kSpecials != Specials::UnsignedZero || narrow != 0;
    return {static_cast<Bits>(narrow | (is_signed && wide != magnitude ? kSign : 0))};
  }

  [[gnu::always_inline]] constexpr float to_float() const {
    if constexpr (kRebase == 0) return std::bit_cast<float>(Word{bits} << kShift);
    const Word magnitude = bits & (kSign - 1);
    const float subnormal =
        static_cast<float>(static_cast<int>(magnitude)) * power_of_two(kSubnormalStep);
    Word wide = magnitude >> kMantissaBits == 0 ? std::bit_cast<Word>(subnormal)
                                                : (magnitude << kShift) + kRebase;
    const bool special = kSpecials == Specials::UnsignedZero ? bits == kSign : magnitude > kLargest;
    const Word payload = kSpecials == Specials::Ieee ? magnitude << kShift : Word{1} << 22;
    wide = special ? kFloatInfinity | payload : wide;
    return std::bit_cast<float>(wide | (bits != magnitude ? kFloatSign : 0));
  }

 private:
  using Word = std::uint32_t;

  static constexpr float power_of_two(int exponent) {
    return std::bit_cast<float>(static_cast<Word>(exponent + 127) << 23);
  }

  static constexpr Word kFloatSign = 0x80000000;
  static constexpr Word kFloatInfinity = 0x7f800000;
  static constexpr int kShift = 23 - kMantissaBits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - (kSpecials != Specials::UnsignedZero);
  static constexpr int kSubnormalStep = 1 - kBias - kMantissaBits;
  static constexpr Word kRebase = static_cast<Word>(127 - kBias) << 23;
  static constexpr Word kSign = Word{1} << (kExponentBits + kMantissaBits);
  // The next pattern is infinity, or NaN in a format without one.
  static constexpr Word kLargest = kSpecials == Specials::Ieee ? kSign - (1 << kMantissaBits) - 1
                                   : kSpecials == Specials::Finite ? kSign - 2
                                                                   : kSign - 1;
  static constexpr Word kNan =
      kLargest + 1 + (kSpecials == Specials::Ieee ? 1 << (kMantissaBits - 1) : 0);
};

using Half = Minifloat<5, 10>;
using BrainFloat = Minifloat<8, 7>;

template <class T>
inline constexpr bool kIsMinifloat = false;
template <int E, int M, Specials S>
inline constexpr bool kIsMinifloat<Minifloat<E, M, S>> = true;

/// Clears the `lowest` bits. If any was set, the next bit is, and so stands for them all.
constexpr std::uint64_t with_sticky_bit(std::uint64_t bits, std::uint64_t lowest) {
  return (bits | ((bits & lowest) + lowest)) & ~lowest;
}

/// Rounds to odd, so that rounding the result to a minifloat equals rounding `value` itself. That
/// needs two bits more than float16 has, and so few fit a float wherever a bfloat16 is not zero.
constexpr float round_to_odd(double value) {
  constexpr std::uint64_t kAfter13Bits = (std::uint64_t{1} << (53 - 13)) - 1;
  return static_cast<float>(
      std::bit_cast<double>(with_sticky_bit(std::bit_cast<std::uint64_t>(value), kAfter13Bits)));
}

template <std::integral Integer>
constexpr float round_to_odd(Integer value) {
  const bool is_negative = std::cmp_less(value, 0);
  const auto bits = static_cast<std::uint64_t>(value);
  std::uint64_t magnitude = is_negative ? -bits : bits;
  // A double has no room for the lowest bits of a larger one.
  if (magnitude >> 53 != 0) magnitude = with_sticky_bit(magnitude, (1 << 11) - 1);
  const auto exact = static_cast<double>(magnitude);
  return round_to_odd(is_negative ? -exact : exact);
}

}  // namespace slicekit
