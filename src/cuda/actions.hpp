#pragma once

#include SLICEKIT_LAUNCH_HEADER
#include "cuda/work.hpp"

// An action does one unit in two steps, `value = load(dst, src)` and `store(dst, value)`, so that a
// thread can have the loads of `kInFlight` units under way at once.
namespace slicekit::cuda {

/// An action on units of one word.
template <class Word, int kLoads = sizeof(Word) >= 8 ? 4 : 8>
struct WordAction {
  using Unit = Word;
  static constexpr int kWords = 1;    ///< In a unit.
  static constexpr int kSources = 1;  ///< Addresses that a unit is read from.
  static constexpr int kInFlight = kLoads;
  static constexpr bool kShifts = false;
  static constexpr bool kFills = false;
};

/// A base for what takes either the work's constant or its source, and chooses at run time.
struct ConstantOrSource {
  explicit ConstantOrSource(const Work& work)
      : constant(work.source.bits), is_constant(work.is_constant()) {}

  template <class Word>
  SLICEKIT_DEVICE Word constant_or_read(const byte* src) const {
    return is_constant ? from_bits<Word>(constant) : read<Word>(src);
  }

  Wide constant;
  bool is_constant;
};

/// A constant's word at `dst`. Only elements of up to two bytes are ever taken apart.
template <class Word>
SLICEKIT_DEVICE Word word_of(const Wide& bits, const byte* dst) {
  if constexpr (sizeof(Word) > 1) return from_bits<Word>(bits);
  return from_bits<Word>({bits[0] >> 8 * (reinterpret_cast<std::uintptr_t>(dst) & 1)});
}

template <class Word>
SLICEKIT_DEVICE void write_fill(const Constant& fill, byte* dst) {
  if (fill.size == 0) return;
  Wide bits = fill.bits;
  if (fill.address != nullptr) {
    bits =
        repeated(visit_word(fill.size, [&]<class T>(T) { return to_bits(read<T>(fill.address)); }),
                 fill.size);
  }
  write(dst, word_of<Word>(bits, dst));
}

}  // namespace slicekit::cuda
