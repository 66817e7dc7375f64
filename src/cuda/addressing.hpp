#pragma once

#include <bit>
#include <cstdint>

#include "core/text.hpp"
#include "plan/loops.hpp"

// From an item's number to its addresses. It is all constexpr, so it runs on the host and on the
// GPU.
namespace slicekit::cuda {

/// Divides numbers from 0 to 2^63 by multiplying, because a GPU has no 64-bit division.
class Divisor {
 public:
  struct Result {
    int64_t quotient;
    int64_t remainder;
  };

  constexpr Divisor() = default;
  explicit Divisor(int64_t divisor)
      : divisor_(divisor),
        shift_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)))) {
    multiplier_ =
        static_cast<std::uint64_t>((((__uint128_t{1} << shift_) - divisor) << 64) / divisor) + 1;
  }

  constexpr int64_t value() const { return divisor_; }

  constexpr Result divide(int64_t number) const {
    const auto high = static_cast<std::uint64_t>(
        (static_cast<__uint128_t>(multiplier_) * static_cast<std::uint64_t>(number)) >> 64);
    const auto quotient = static_cast<int64_t>((high + number) >> shift_);
    return {quotient, number - quotient * divisor_};
  }

 private:
  int64_t divisor_ = 1;
  std::uint64_t multiplier_ = 1;
  int shift_ = 0;
};

/// Loops as a kernel's parameter, innermost first.
struct Digits {
  static constexpr int kMaxLoops = 8;

  Digits() = default;

  explicit Digits(const Loops& loops) : rank(loops.size()) {
    if (rank > kMaxLoops) {
      fail<ValueError>("on a GPU, index arrays, masks and what they select can have ", kMaxLoops,
                       " axes each that do not merge in memory, but there are ", rank,
                       "; make the arrays contiguous");
    }
    for (int i = 0; i < rank; ++i) {
      const Loop& loop = loops[rank - 1 - i];
      count[i] = Divisor(loop.count);
      step[i] = {loop.dst, loop.src};
    }
  }

  /// The offsets of iteration `item` of the loops from number `first` outwards.
  constexpr Offsets at(int64_t item, int first = 0) const {
    Offsets offsets;
    for (int i = first; i < rank; ++i) {
      const Divisor::Result split = i + 1 < rank ? count[i].divide(item) : Divisor::Result{0, item};
      offsets.dst += split.remainder * step[i].dst;
      offsets.src += split.remainder * step[i].src;
      item = split.quotient;
    }
    return offsets;
  }

  int rank = 0;
  Divisor count[kMaxLoops];
  Offsets step[kMaxLoops];
};

/// Walks the source of consecutive items, and divides only when both inner loops have run out.
class Cursor {
 public:
  constexpr Cursor(const Digits& digits, int64_t item) : digits_(digits) {
    const Divisor::Result inner = digits.count[0].divide(item);
    const Divisor::Result middle = digits.count[1].divide(inner.quotient);
    column_ = inner.remainder;
    row_ = middle.remainder;
    plane_ = middle.quotient;
    base_ = digits.at(plane_, 2).src;
  }

  constexpr int64_t source() const {
    return base_ + row_ * digits_.step[1].src + column_ * digits_.step[0].src;
  }

  constexpr void advance() {
    if (++column_ < digits_.count[0].value()) return;
    column_ = 0;
    if (++row_ < digits_.count[1].value()) return;
    row_ = 0;
    base_ = digits_.at(++plane_, 2).src;
  }

 private:
  const Digits& digits_;
  int64_t column_ = 0;
  int64_t row_ = 0;
  int64_t plane_ = 0;
  int64_t base_ = 0;
};

}  // namespace slicekit::cuda
