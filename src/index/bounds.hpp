#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

#include "core/basics.hpp"
#include "index/modes.hpp"
#include "slicekit/errors.hpp"

namespace slicekit {

/// No window with a step reaches further, and no axis that is mirrored is longer, so sums of a few
/// such distances cannot overflow.
inline constexpr int64_t kFarthest = int64_t{1} << 60;

/// `lowest` wins over `highest`. Unlike `std::clamp` it takes values, which a GPU keeps in
/// registers.
constexpr int64_t clamped(int64_t value, int64_t lowest, int64_t highest) {
  const int64_t below = value < highest ? value : highest;
  return below > lowest ? below : lowest;
}

/// One window. Each of its first `count` elements is at `first + k * step`, before any folding.
struct Stretch {
  int64_t first;
  int64_t step;
  int64_t count;
};

/// Consecutive elements of a window that are evenly spaced in the axis, or else all outside it.
struct Run {
  bool is_inside;
  int64_t count;
  int64_t position = 0;
  int64_t step = 0;
};

/// How many of `most` steps from `position` on stay from `lowest` to `highest`.
int64_t steps_within(int64_t position, int64_t step, int64_t lowest, int64_t highest, int64_t most);

/// The rules for the values of one index array, or for the starts of one window.
struct Bounds {
  int axis;
  int64_t length;  ///< Of the axis.
  int64_t size;    ///< Positions taken from each start: one for an index array.
  bool is_window;
  Mode mode;
  /// Each value is the beginning of a `Stretch`, which `stretch_of` has made. The mode then folds
  /// or drops.
  bool has_stretches = false;

  /// The highest start whose positions all lie inside the axis.
  constexpr int64_t last_start() const { return length - size; }
  constexpr bool is_inside(int64_t start) const { return start >= 0 && start <= last_start(); }

  /// The lowest value that `Mode::Raise` accepts.
  constexpr int64_t lowest_value() const { return is_window ? 0 : -length; }

  /// The start that `value` stands for. It can lie outside only under `Raise`, where that is an
  /// error, under `Drop`, and for a longer window that is yet to be folded.
  template <Mode kMode>
  [[gnu::always_inline]] constexpr int64_t start_of(int64_t value) const {
    if constexpr (kMode == Mode::Raise) {
      return value < 0 ? value - lowest_value() : value;
    } else if constexpr (kMode == Mode::Clip) {
      return clamped(value, 0, last_start());
    } else if constexpr (kMode == Mode::Edge) {
      return size == 1 ? nearest(value) : clamped(value, -size, length);
    } else if constexpr (has_period(kMode)) {
      if ((value >= 0 && value < length) || length == 0) return value;
      return size == 1 ? mirrored(phase_of(value)) : phase_of(value);
    } else {
      static_assert(kMode == Mode::Drop, "a new mode needs its rule here");
      return value;
    }
  }

  constexpr int64_t start_of(int64_t value) const {
    return visit_mode(mode, [&](auto constant) { return start_of<constant()>(value); });
  }

  /// The window from `value`, if it has no step and no length of its own.
  constexpr Stretch stretch_of(int64_t value) const {
    return {drops(mode) ? clamped(value, -size, length) : start_of(value), 1, size};
  }

  /// The same for any window. `count` is negative if it has no length of its own. Throws IndexError
  /// for one that the mode refuses.
  Stretch stretch_of(int64_t start, int64_t step, int64_t count) const;

  /// Where a mode that folds puts any position.
  constexpr int64_t folded(int64_t position) const {
    return has_period(mode) ? mirrored(phase_of(position)) : nearest(position);
  }

  /// Where element `k` of a window lies. That is outside the axis if it is to be left out.
  constexpr int64_t position(Stretch stretch, int64_t k) const {
    if (k >= stretch.count) return -1;
    const int64_t unfolded = stretch.first + k * stretch.step;
    return folds(mode) ? folded(unfolded) : unfolded;
  }

  /// The longest run from that element on.
  Run run_at(Stretch stretch, int64_t k) const;

  /// A signed value that means the same on this axis as `value` of any integer type does.
  template <class T>
  constexpr int64_t widen(T value) const {
    if constexpr (std::is_same_v<T, std::uint64_t>) {
      constexpr T kHighest = std::numeric_limits<int64_t>::max();
      // NumPy reads such a value as the negative one with the same bits.
      if (value > kHighest && mode != Mode::Raise) {
        return static_cast<int64_t>(has_period(mode) && length > 0 ? value % period() : kHighest);
      }
    }
    return static_cast<int64_t>(value);
  }

  /// True if no value at all is acceptable: there is nothing to clip or wrap to.
  constexpr bool admits_nothing() const { return !drops(mode) && length == 0 && size > 0; }

  /// Throws OutOfBounds.
  [[noreturn]] void reject(int64_t value) const;

  // The parts of folding. The axis is not empty.

  constexpr int64_t nearest(int64_t position) const { return clamped(position, 0, length - 1); }

  constexpr int64_t period() const {
    if (mode == Mode::Reflect) return std::max<int64_t>(2 * length - 2, 1);
    return mode == Mode::Symmetric ? 2 * length : length;
  }

  constexpr int64_t phase_of(int64_t position) const {
    const int64_t whole = period();
    // Most positions are within a period of the axis, and need no division.
    const int64_t remainder = position > -whole && position < whole ? position : position % whole;
    return remainder < 0 ? remainder + whole : remainder;
  }

  /// What a period has after the axis is its mirror image.
  constexpr int64_t mirrored(int64_t phase) const {
    return phase < length ? phase : period() - phase - (mode == Mode::Symmetric ? 1 : 0);
  }
};

/// It keeps its facts, for a convention that words the error in its own way.
struct OutOfBounds : IndexError {
  OutOfBounds(Bounds rules, int64_t rejected);

  Bounds bounds;
  int64_t value;
};

}  // namespace slicekit
