#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace slicekit::cuda {

/// Divides numbers that are not negative by multiplying, because a GPU has no integer division.
template <std::signed_integral Number>
class Divisor {
 public:
  struct Result {
    Number quotient;
    Number remainder;
  };

  constexpr Divisor() = default;

  /// The multiplier is 2^(bits - 1 + shift) / divisor, rounded up. Its error times any number is
  /// less than that power, so it never carries into the quotient.
  explicit Divisor(std::int64_t divisor)
      : divisor_(static_cast<Number>(divisor)),
        shift_(static_cast<int>(std::bit_width(static_cast<Unsigned>(divisor - 1)))) {
    if (std::has_single_bit(static_cast<Unsigned>(divisor))) return;
    multiplier_ = static_cast<Unsigned>((Twice{1} << (kBits - 1 + shift_)) / Twice(divisor)) + 1;
  }

  constexpr Number value() const { return divisor_; }

  constexpr Number quotient(Number number) const {
    const Twice product = Twice{multiplier_} * static_cast<Unsigned>(Unsigned(number) << 1);
    return static_cast<Number>(static_cast<Unsigned>(product >> kBits) >> shift_);
  }

  /// The same in a quarter of the instructions, where the number and the divisor fit 31 bits.
  constexpr std::uint32_t short_quotient(std::uint32_t number) const {
    const auto multiplier = static_cast<std::uint32_t>(((multiplier_ - 1) >> (kBits - 32)) + 1);
    return static_cast<std::uint32_t>(std::uint64_t{multiplier} * (number << 1) >> 32) >> shift_;
  }

  constexpr Result divide(Number number) const {
    const Number whole = quotient(number);
    return {whole, number - whole * divisor_};
  }

 private:
  using Unsigned = std::make_unsigned_t<Number>;
  using Twice = std::conditional_t<sizeof(Number) == 8, __uint128_t, std::uint64_t>;
  static constexpr int kBits = 8 * sizeof(Number);

  Number divisor_ = 1;
  Unsigned multiplier_ = Unsigned{1} << (kBits - 1);
  int shift_ = 0;
};

}  // namespace slicekit::cuda
