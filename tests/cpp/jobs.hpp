#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "guarded.hpp"
#include "index/modes.hpp"

namespace slicekit::testing {

inline constexpr int64_t kDropped = -1;

/// Walks a position into the axis one bounce at a time, unlike the engine.
inline int64_t placed(int64_t position, int64_t length, Mode mode) {
  while (position < 0 || position >= length) {
    const int64_t edge = position < 0 ? 0 : length - 1;
    const int64_t inwards = position < 0 ? 1 : -1;
    if (mode == Mode::Drop) return kDropped;
    if (mode == Mode::Clip || mode == Mode::Edge || length == 1) return edge;
    position = mode == Mode::Wrap || mode == Mode::Raise
                   ? position + inwards * length
                   : 2 * edge - position - (mode == Mode::Symmetric ? inwards : 0);
  }
  return position;
}

/// An outer index, or one with at most one lookup, so that it selects a list of positions on each
/// axis.
struct Job {
  Array x;
  Index index;
  Mode mode;
  std::vector<std::vector<int64_t>> positions;

  /// Each selected element's address in `x`, in the result's order; null where it is dropped.
  std::vector<byte*> addresses() const {
    std::vector<byte*> outer{x.bytes()};
    for (int axis = 0; axis < x.rank(); ++axis) {
      std::vector<byte*> inner;
      for (byte* start : outer) {
        for (const int64_t position : positions[axis]) {
          inner.push_back(start && position != kDropped ? start + position * x.strides()[axis]
                                                        : nullptr);
        }
      }
      outer = std::move(inner);
    }
    return outer;
  }
};

/// Draws seeded jobs whose every operand lies against a guard page.
class Jobs {
 public:
  Job draw(DType dtype) {
    Job job{in_any_order(array(shape(), dtype)), {}, kModes[below(std::ssize(kModes))], {}};
    const int64_t looked_up = below(2 * int64_t{job.x.rank()});
    const bool is_outer = below(5) == 0;
    if (is_outer) job.index.emplace_back(Outer{});
    for (int axis = 0; axis < job.x.rank(); ++axis) {
      job.positions.emplace_back();
      const int64_t length = job.x.shape()[axis];
      if (is_outer ? below(3) == 0 : axis != looked_up) {
        add_slice(job, length);
      } else if (below(4) == 0) {
        add_mask(job, length);
      } else if (is_outer || below(3) == 0) {
        add_positions(job, length);
      } else {
        add_windows(job, length);
      }
    }
    return job;
  }

  Array array(const Shape& shape, DType dtype) {
    Array array = guarded(shape, dtype, below(2) == 0);
    std::generate_n(array.bytes(), array.size_in_bytes(),
                    [&] { return static_cast<byte>(random_() >> 8); });
    return array;
  }

  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }

  /// In one of the types that can hold them.
  Array integers(const std::vector<int64_t>& values) {
    const auto [lowest, highest] = std::ranges::minmax(values);
    const DType::Code narrowest = lowest < 0 || highest > 65'535 ? DType::Int32
                                  : highest > 255                ? DType::UInt16
                                                                 : DType::UInt8;
    const Shape shape{std::ssize(values)};
    Array stored = array(shape, pick({DType::Int64, DType::Int64, DType::Int32, narrowest}));
    set(stored, {}, Array::wrap(values.data(), shape));
    return stored;
  }

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() >> 4) % limit; }

 private:
  Shape shape() {
    Shape shape;
    int64_t size = 1;
    for (int64_t axes = below(3); axes > 0; --axes)
      size *= shape.emplace_back(pick({1, 2, 3, 3, 4, 7, 16, 35}));
    const int64_t longest = pick({100, 3000, 3000, 3000, 3000, 40'000}) / size + 1;
    shape.insert(static_cast<int>(below(shape.size() + 1)), 1 + below(longest));
    return shape;
  }

  Array in_any_order(const Array& array) {
    Shape shape = array.shape();
    Strides strides = array.strides();
    const auto axis = static_cast<int>(below(2) == 0 ? below(array.rank()) : array.rank() - 1);
    std::swap(shape[axis], shape.back());
    std::swap(strides[axis], strides.back());
    return {array.bytes(), array.dtype(), shape, strides, Access::ReadWrite, array.owner()};
  }

  void add_slice(Job& job, int64_t length) {
    const int64_t step = pick({1, 1, 1, 1, -1, -1, 2, -2, 3, 5});
    const int64_t skipped = below(3) == 0 ? below(std::min<int64_t>(length, 3)) : 0;
    const int64_t start = step > 0 ? skipped : length - 1 - skipped;
    job.index.emplace_back(Slice{start, {}, step});
    for (int64_t i = start; i >= 0 && i < length; i += step) job.positions.back().push_back(i);
  }

  void add_mask(Job& job, int64_t length) {
    const Array mask = array({length}, DType::Bool);
    const int64_t percent = pick({1, 50, 100});
    for (int64_t i = 0; i < length; ++i) {
      mask.data<bool>()[i] = below(100) < percent;
      if (mask.data<bool>()[i]) job.positions.back().push_back(i);
    }
    job.index.emplace_back(mask);
  }

  /// They are scattered, or else ascend as those of a resize do.
  void add_positions(Job& job, int64_t length) {
    const int64_t margin = job.mode == Mode::Raise || below(2) == 0 ? 0 : 2 * length;
    std::vector<int64_t> values(1 + below(length + 2));
    for (int64_t& value : values) value = below(length + 2 * margin) - margin;
    if (below(2) == 0) std::ranges::sort(values);
    for (const int64_t value : values)
      job.positions.back().push_back(placed(value, length, job.mode));
    job.index.emplace_back(integers(values));
  }

  void add_windows(Job& job, int64_t length) {
    const bool is_whole = !cuts_windows(job.mode);
    const int64_t size =
        1 + below(std::min<int64_t>(is_whole ? length : 3 * length, pick({40, 200})));
    const bool has_steps = below(2) == 0;
    const bool has_lengths = below(3) == 0;
    std::vector<int64_t> starts, steps, counts;  // NOLINT(*-isolate-declaration)
    for (int64_t left = 1 + below(length / size + 2); left > 0; --left) {
      const int64_t count = counts.emplace_back(has_lengths ? below(size + 1) : size);
      const int64_t step = steps.emplace_back(
          has_steps ? pick({1, -1}) * (is_whole && 3 * size > length ? 1 : pick({1, 1, 3})) : 1);
      const int64_t reach = step * std::max<int64_t>(count - 1, 0);
      const int64_t given = below(length + 2 * size) - size;
      const int64_t start = is_whole ? std::clamp(given, std::max<int64_t>(-reach, 0),
                                                  length - 1 - std::max<int64_t>(reach, 0))
                                     : given;
      starts.push_back(job.mode == Mode::Raise ? start : given);
      for (int64_t k = 0; k < size; ++k)
        job.positions.back().push_back(k < count ? placed(start + k * step, length, job.mode)
                                                 : kDropped);
    }
    Window window{integers(starts), size};
    if (has_steps) window.step = integers(steps);
    if (has_lengths) window.lengths = integers(counts);
    job.index.emplace_back(window);
  }

  std::minstd_rand random_{1};
};

}  // namespace slicekit::testing
