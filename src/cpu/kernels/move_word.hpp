#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "plan/nest.hpp"

// Size class 2k holds the word of 2^k bytes. Class 2k + 1 holds the words between that and twice
// it, which are two moves that overlap.
namespace slicekit::cpu {

constexpr int size_class(int64_t word) {
  const auto bytes = static_cast<std::uint64_t>(word);
  return static_cast<int>(std::bit_width(bytes) + std::bit_width(bytes - 1)) - 1;
}

template <int kClass>
struct MoveWord {
  static constexpr int64_t kBytes = 1 << (kClass / 2);

  [[gnu::always_inline]] void operator()(byte* dst, const byte* src) const {
    std::memcpy(dst, src, kBytes);
    if constexpr (kClass % 2 == 1) std::memcpy(dst + word - kBytes, src + word - kBytes, kBytes);
  }

  int64_t word;
};

/// The array of `make(MoveWord<k>{})` for every size class.
template <class Make>
constexpr auto by_size_class(Make make) {
  return [make]<int... kClass>(std::integer_sequence<int, kClass...>) {
    return std::array{make(MoveWord<kClass>{})...};
  }(std::make_integer_sequence<int, size_class(kMaxWord) + 1>());
}

}  // namespace slicekit::cpu
