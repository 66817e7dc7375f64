#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "guarded.hpp"

namespace slicekit::testing {

inline constexpr int64_t kDropped = -1;

/// An index with at most one lookup, so that it selects a list of positions on each axis.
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
    Job job{in_any_order(array(shape(), dtype)),
            {},
            pick({Mode::Raise, Mode::Clip, Mode::Wrap, Mode::Drop}),
            {}};
    const int64_t looked_up = below(2 * int64_t{job.x.rank()});
    for (int axis = 0; axis < job.x.rank(); ++axis) {
      job.positions.emplace_back();
      const int64_t length = job.x.shape()[axis];
      if (axis != looked_up) {
        add_slice(job, length);
      } else if (below(3) == 0) {
        add_mask(job, length);
      } else {
        add_starts(job, length);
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

  void add_starts(Job& job, int64_t length) {
    const int64_t size = below(2) == 0 ? 1 : 1 + below(std::min<int64_t>(length, 40));
    const int64_t margin = job.mode == Mode::Raise ? 0 : size + 1;
    const Array starts = array({1 + below(length / size + 2)}, DType::Int64);
    for (int64_t& value : std::span(starts.data<int64_t>(), starts.size())) {
      value = below(length - size + 1 + 2 * margin) - margin;
      const int64_t start =
          job.mode == Mode::Clip ? std::clamp<int64_t>(value, 0, length - size) : value;
      for (int64_t i = start; i < start + size; ++i) {
        const int64_t position = job.mode == Mode::Wrap ? (i % length + length) % length : i;
        job.positions.back().push_back(position >= 0 && position < length ? position : kDropped);
      }
    }
    job.index.push_back(size == 1 ? Item(starts) : Item(window(starts, size)));
  }

  std::minstd_rand random_{1};
};

}  // namespace slicekit::testing
