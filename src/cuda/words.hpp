#pragma once

#include <bit>
#include <cstdint>

#include "plan/nest.hpp"

// A GPU faults on a misaligned access, so moves use the widest word that every address allows.
namespace slicekit::cuda {

inline constexpr int64_t kWidestWord = 16;

struct alignas(kWidestWord) Wide {
  std::uint32_t parts[4];
};

template <class Visitor>
void visit_word(int64_t bytes, const Visitor& visitor) {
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

/// Gathers the low bits of addresses and strides.
class Alignment {
 public:
  void add(int64_t bytes) { bits_ |= bytes; }
  void add(const byte* address) { bits_ |= reinterpret_cast<std::uintptr_t>(address); }

  void add(const Loops& loops) {
    for (const Loop& loop : loops) add(loop.count > 1 ? loop.dst | loop.src : 0);
  }

  int64_t bytes() const { return int64_t{1} << std::countr_zero(bits_); }

 private:
  std::uint64_t bits_ = kWidestWord;
};

/// Cuts a move's runs into the widest words that it and `alignment` allow.
inline void cut_into_words(Nest& nest, Alignment alignment) {
  if (!nest.operation.is_move()) return;
  const int64_t run = nest.run_bytes();
  if (run != nest.word) nest.loops.pop_back();
  alignment.add(run);
  alignment.add(nest.dst);
  alignment.add(nest.src);
  alignment.add(nest.loops);
  nest.word = alignment.bytes();
  if (run > nest.word) nest.loops.push_back({run / nest.word, nest.word, nest.word});
}

}  // namespace slicekit::cuda
