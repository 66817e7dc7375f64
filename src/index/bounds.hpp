#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

#include "core/basics.hpp"
#include "index/modes.hpp"
#include "slicekit/errors.hpp"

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
    if constexpr (kMode == Mode::Raise) {
      return value < 0 ? value - lowest_value() : value;
    } else if constexpr (kMode == Mode::Clip) {
      return std::max<int64_t>(std::min(value, last_start()), 0);
    } else if constexpr (kMode == Mode::Wrap) {
      if ((value >= 0 && value < length) || length == 0) return value;
      const int64_t remainder = value % length;
      return remainder < 0 ? remainder + length : remainder;
    } else {
      static_assert(kMode == Mode::Drop, "a new mode needs its rule here");
      return value;
    }
  }

  constexpr int64_t start_of(int64_t value) const {
    return visit_mode(mode, [&](auto constant) { return start_of<constant()>(value); });
  }

  /// Where element `offset` of the window from `start` lies.
  constexpr int64_t position(int64_t start, int64_t offset) const {
    return folds(mode) ? start_of(start + offset) : start + offset;
  }

  /// How many of that window's elements, from `offset` on, have consecutive positions.
  constexpr int64_t run_length(int64_t start, int64_t offset) const {
    return folds(mode) ? std::min(size - offset, length - position(start, offset)) : size - offset;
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
  constexpr bool admits_nothing() const { return !drops(mode) && length == 0 && size > 0; }

  /// Throws OutOfBounds.
  [[noreturn]] void reject(int64_t value) const;
};

/// It keeps its facts, for a convention that words the error in its own way.
struct OutOfBounds : IndexError {
  OutOfBounds(Bounds rules, int64_t rejected);

  Bounds bounds;
  int64_t value;
};

}  // namespace slicekit
