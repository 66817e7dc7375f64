#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

#include "core/basics.hpp"
#include "slicekit/index.hpp"

namespace slicekit {

/// The rules for the values of one index array, or for the starts of one window.
struct Bounds {
  int axis;
  int64_t length;  ///< Of the axis.
  int64_t size;    ///< Positions taken from each start: one for an index array.
  bool is_window;
  Mode mode;

  /// The highest start whose positions all lie inside the axis.
  constexpr int64_t last_start() const { return length - size; }
  constexpr bool is_inside(int64_t start) const { return start >= 0 && start <= last_start(); }

  /// The lowest value that `Mode::Raise` accepts.
  constexpr int64_t lowest_value() const { return is_window ? 0 : -length; }

  /// The start that `value` stands for. It can lie outside only under `Raise`, where that is an
  /// error, and under `Drop`. Under `Wrap` the positions after it can.
  template <Mode kMode>
  [[gnu::always_inline]] constexpr int64_t start_of(int64_t value) const {
    if constexpr (kMode == Mode::Raise) return value < 0 ? value - lowest_value() : value;
    if constexpr (kMode == Mode::Clip) return std::max<int64_t>(std::min(value, last_start()), 0);
    if constexpr (kMode == Mode::Wrap) {
      if ((value >= 0 && value < length) || length == 0) return value;
      const int64_t remainder = value % length;
      return remainder < 0 ? remainder + length : remainder;
    }
    return value;
  }

  constexpr int64_t start_of(int64_t value) const {
    switch (mode) {
      case Mode::Raise:
        return start_of<Mode::Raise>(value);
      case Mode::Clip:
        return start_of<Mode::Clip>(value);
      case Mode::Wrap:
        return start_of<Mode::Wrap>(value);
      default:
        return start_of<Mode::Drop>(value);
    }
  }

  /// A signed value that means the same on this axis as `value` of any integer type does.
  template <class T>
  constexpr int64_t widen(T value) const {
    if constexpr (std::is_same_v<T, std::uint64_t>) {
      constexpr T kHighest = std::numeric_limits<int64_t>::max();
      // NumPy reads such a value as the negative one with the same bits.
      if (value > kHighest && mode != Mode::Raise) {
        return static_cast<int64_t>(mode == Mode::Wrap && length > 0 ? value % length : kHighest);
      }
    }
    return static_cast<int64_t>(value);
  }

  /// True if no value at all is acceptable: there is nothing to clip or wrap to.
  constexpr bool admits_nothing() const { return mode != Mode::Drop && length == 0 && size > 0; }

  /// Throws the IndexError for a value that is out of range.
  [[noreturn]] void reject(int64_t value) const;
};

}  // namespace slicekit
