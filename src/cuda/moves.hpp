#pragma once

#include "cuda/actions.hpp"

// The actions that move bits.
namespace slicekit::cuda {

template <class Word>
struct Move : WordAction<Word> {
  using Value = Word;
  static constexpr bool kFills = true;

  SLICEKIT_DEVICE Word load(const byte* /*dst*/, const byte* src) const { return read<Word>(src); }
  SLICEKIT_DEVICE void store(byte* dst, const Word& value) const { write(dst, value); }
};

template <class Word>
struct WriteConstant : Move<Word> {
  SLICEKIT_DEVICE Word load(const byte* dst, const byte* /*src*/) const {
    return word_of<Word>(bits, dst);
  }

  Wide bits;
};

/// Either of those, for kernels that would not notice the choice.
template <class Word>
struct MoveAny : Move<Word>, ConstantOrSource {
  using ConstantOrSource::ConstantOrSource;

  SLICEKIT_DEVICE Word load(const byte* dst, const byte* src) const {
    return is_constant ? word_of<Word>(constant, dst) : read<Word>(src);
  }
};

/// Narrow words from anywhere, stored as four bytes. Neighbouring threads then read neighbouring
/// bytes, which wider units would not.
template <class Word>
struct Pack : WordAction<std::uint32_t> {
  static constexpr int kWords = 4 / sizeof(Word);
  static constexpr int kSources = kWords;
  static constexpr bool kFills = true;

  /// They are joined only when they are stored, because that waits for the loads.
  using Value = std::array<std::uint32_t, kWords>;

  SLICEKIT_DEVICE Value load(const byte* src, const std::array<int64_t, kSources>& offsets) const {
    Value value;
    for (int i = 0; i < kWords; ++i) value[i] = read<Word>(src + offsets[i]);
    return value;
  }

  static SLICEKIT_DEVICE std::uint32_t joined(const Value& value) {
    std::uint32_t unit = 0;
    for (int i = 0; i < kWords; ++i) unit += value[i] << 8 * sizeof(Word) * i;
    return unit;
  }

  SLICEKIT_DEVICE void store(byte* dst, const Value& value) const { write(dst, joined(value)); }
  SLICEKIT_DEVICE Move<Word> by_word() const { return {}; }
};

/// A word of a contiguous run of bytes, from any address to an aligned one.
template <class Word = Wide, class Bytes = MoveAny<std::uint8_t>>
struct Realign : WordAction<Word, 4> {
  static constexpr int kWords = sizeof(Word);
  static constexpr int kParts = kWords / 4;
  static constexpr bool kShifts = true;
  static constexpr bool kFills = true;

  struct Value {
    Wide aligned;
    std::uint32_t pair;
    std::uint32_t single;
    unsigned offset;
  };

  /// The last bytes are read exactly, because an array may end with them.
  static SLICEKIT_DEVICE Value fetch(const byte* src) {
    const unsigned offset = reinterpret_cast<std::uintptr_t>(src) % 4;
    const byte* aligned = src - offset;
    Value value{{}, 0, 0, offset};
    for (int i = 0; i < kParts; ++i) value.aligned[i] = read<std::uint32_t>(aligned + 4 * i);
    if ((offset & 2) != 0) value.pair = read<std::uint16_t>(aligned + kWords);
    if ((offset & 1) != 0) value.single = read<std::uint8_t>(src + kWords - 1);
    return value;
  }

  static SLICEKIT_DEVICE Word joined(const Value& value) {
    const std::uint32_t last = value.pair | value.single << 8 * (value.offset & 2);
    Wide unit{};
    for (int i = 0; i < kParts; ++i) {
      unit[i] = funnel(value.aligned[i], i + 1 < kParts ? value.aligned[i + 1] : last,
                       static_cast<int>(8 * value.offset));
    }
    return from_bits<Word>(unit);
  }

  SLICEKIT_DEVICE Value load(const byte* /*dst*/, const byte* src) const {
    if constexpr (std::is_base_of_v<ConstantOrSource, Bytes>) {
      if (bytes.is_constant) return {bytes.constant, 0, 0, 0};
    }
    return fetch(src);
  }
  SLICEKIT_DEVICE void store(byte* dst, const Value& value) const { write(dst, joined(value)); }
  SLICEKIT_DEVICE const Bytes& by_word() const { return bytes; }

  Bytes bytes;
};

}  // namespace slicekit::cuda
