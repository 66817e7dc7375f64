#include "index/bounds.hpp"

#include <cstdlib>

#include "core/text.hpp"

namespace slicekit {
namespace {

std::string message_for(const Bounds& bounds, int64_t value) {
  const bool has_room = bounds.length > 0 || bounds.size == 0;
  return joined(bounds.is_window ? "window start " : "index ", value, " is out of bounds for axis ",
                bounds.axis, " with size ", bounds.length,
                bounds.is_window ? joined(" and a window of size ", bounds.size) : "",
                has_room
                    ? joined(" (allowed: ", bounds.lowest_value(), " to ", bounds.last_start(), ")")
                    : "");
}

/// Under a mode that keeps a window whole. `reach` is from its first element to its last.
int64_t start_of_span(const Bounds& bounds, int64_t start, int64_t step, int64_t reach) {
  const int64_t lowest = std::max<int64_t>(-reach, 0);
  const int64_t highest = bounds.length - 1 - std::max<int64_t>(reach, 0);
  const auto window = [&] {
    return joined("a window of ", counted(reach / step + 1, "element"), " with step ", step);
  };
  if (lowest > highest)
    fail<IndexError>(window(), " does not fit axis ", bounds.axis, " with size ", bounds.length);
  if (bounds.mode == Mode::Raise && (start < lowest || start > highest)) {
    fail<IndexError>("window start ", start, " is out of bounds for axis ", bounds.axis,
                     " with size ", bounds.length, " and ", window(), " (allowed: ", lowest, " to ",
                     highest, ")");
  }
  return std::clamp(start, lowest, highest);
}

}  // namespace

int64_t steps_within(int64_t position, int64_t step, int64_t lowest, int64_t highest,
                     int64_t most) {
  const int64_t room = step > 0 ? highest - position : position - lowest;
  return std::min(most, (std::abs(step) == 1 ? room : room / std::abs(step)) + 1);
}

Stretch Bounds::stretch_of(int64_t start, int64_t step, int64_t count) const {
  if (count < 0 && size == 0 && mode == Mode::Raise && !is_inside(start)) reject(start);
  if (count < 0) count = size;
  if (count == 0) return {0, 1, 0};
  if (count == 1) step = 1;
  int64_t reach = 0;
  if (__builtin_mul_overflow(step, count - 1, &reach) || reach > kFarthest || reach < -kFarthest) {
    fail<ValueError>("a window of ", count, " elements with step ", step, " for axis ", axis,
                     " reaches over more than 2^60 positions");
  }
  if (admits_nothing()) reject(start);
  if (!cuts_windows(mode)) return {start_of_span(*this, start, step, reach), step, count};
  if (has_period(mode)) return {phase_of(start), step, count};
  return {std::clamp(start, -std::abs(reach) - 1, length + std::abs(reach)), step, count};
}

Run Bounds::run_at(Stretch stretch, int64_t k) const {
  const int64_t left = stretch.count - k;
  if (left <= 0) return {false, size - k};
  const int64_t step = stretch.step;
  int64_t at = stretch.first + k * step;
  if (folds(mode) && length == 1) return {true, left};
  if (has_period(mode)) at = phase_of(at);
  if (at >= 0 && at < length) return {true, steps_within(at, step, 0, length - 1, left), at, step};
  if (has_period(mode))
    return {true, steps_within(at, step, length, period() - 1, left), mirrored(at), -step};
  const bool comes_closer = (at < 0) == (step > 0);
  return {folds(mode), comes_closer ? steps_within(at, step, length, -1, left) : left, nearest(at)};
}

OutOfBounds::OutOfBounds(Bounds rules, int64_t rejected)
    : IndexError(message_for(rules, rejected)), bounds(rules), value(rejected) {}

void Bounds::reject(int64_t value) const { throw OutOfBounds(*this, value); }

}  // namespace slicekit
