#pragma once

#include <algorithm>

#include "core/basics.hpp"
#include "slicekit/index.hpp"

namespace slicekit {

struct Range {
  int64_t start;
  int64_t step;
  int64_t count;
};

/// Python's rules for a step that is not zero, arranged so that no bound or step can overflow.
[[gnu::always_inline]] inline Range range_of(const Slice& slice, int64_t length) {
  const int64_t step = slice.step.value_or(1);
  const int64_t lowest = step < 0 ? -1 : 0;
  const int64_t highest = length + lowest;
  const auto clamp = [&](int64_t bound) {
    return bound < 0 ? std::max(bound + length, lowest) : std::min(bound, highest);
  };
  const int64_t start = slice.start ? clamp(*slice.start) : step < 0 ? highest : lowest;
  const int64_t stop = slice.stop ? clamp(*slice.stop) : step < 0 ? lowest : highest;
  const int64_t distance = step < 0 ? start - stop : stop - start;
  if (distance <= 0) return {0, 1, 0};
  if (step >= distance || step <= -distance) return {start, 1, 1};
  const int64_t stride = step < 0 ? -step : step;
  return {start, step, stride == 1 ? distance : (distance - 1) / stride + 1};
}

}  // namespace slicekit
