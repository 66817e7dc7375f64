#include "cpu/table/indices.hpp"

#include <algorithm>
#include <atomic>

#include "core/elements.hpp"
#include "cpu/backend.hpp"
#include "cpu/kernels/kernel.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu {
namespace {

constexpr int64_t kPiece = 1024;

void widen(const Bounds& bounds, DType dtype, const byte* first, Loop run, int64_t* values) {
  if (dtype == DType::Int64 && run.src == 8) {
    std::memcpy(values, first, run.count * 8);
  } else if (dtype == DType::UInt64) {
    for (int64_t i = 0; i < run.count; ++i)
      values[i] = bounds.widen(load<std::uint64_t>(first + i * run.src));
  } else {
    cast_function(DType::Int64, dtype)(reinterpret_cast<byte*>(values), first, run.src, run.count);
  }
}

/// Calls `visit(values, count)` with contiguous int64 for elements `begin` to `end` of `array`.
template <class Visit>
void for_each_piece(const Array& array, const Bounds& bounds, int64_t begin, int64_t end,
                    const Visit& visit) {
  for_each_run(loops_over(array), begin, end, kPiece, [&](Offsets first, Loop run) {
    const byte* source = array.bytes() + first.src;
    if (array.dtype() == DType::Int64 && run.src == 8) return visit(source, run.count);
    int64_t values[kPiece];
    widen(bounds, array.dtype(), source, run, values);
    visit(reinterpret_cast<const byte*>(values), run.count);
  });
}

/// Turns the starts of windows into the positions of their elements.
void spread(const Term& term, int64_t first, int64_t count, int64_t* values) {
  const Bounds& bounds = term.bounds;
  int64_t offset = first / term.spread_period % term.spread_size;
  int64_t phase = first % term.spread_period;
  for (int64_t i = 0; i < count; ++i) {
    values[i] = std::min(bounds.start_of(values[i]), bounds.length) + offset;
    if (++phase < term.spread_period) continue;
    phase = 0;
    if (++offset == term.spread_size) offset = 0;
  }
}

}  // namespace

bool Cpu::are_acceptable(const Array& array, const Bounds& bounds) {
  std::atomic<bool> all_fit = true;
  parallel(threads_for(8.0 * static_cast<double>(array.size())), [&](Share share) {
    for_each_piece(array, bounds, share.begin(array.size()), share.end(array.size()),
                   [&](const byte* values, int64_t count) {
                     if (!all_between(values, count, bounds.lowest_value(), bounds.last_start()))
                       all_fit = false;
                   });
  });
  return all_fit;
}

void reject_first_unacceptable(const Array& array, const Bounds& bounds) {
  for_each_piece(array, bounds, 0, array.size(), [&](const byte* values, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const auto value = load<int64_t>(values + i * 8);
      if (value < bounds.lowest_value() || value > bounds.last_start()) bounds.reject(value);
    }
  });
}

Array starts_of(const Array& values, const Bounds& bounds) {
  Array starts = Array::empty(values.shape(), DType::Int64);
  if (starts.size() == 0) return starts;
  auto* next = starts.data<int64_t>();
  for_each_piece(values, bounds, 0, values.size(), [&](const byte* piece, int64_t count) {
    for (int64_t i = 0; i < count; ++i)
      *next++ =
          std::clamp(bounds.start_of(load<int64_t>(piece + i * 8)), -bounds.size, bounds.length);
  });
  return starts;
}

Array list_segments(const Array& offsets) {
  const int64_t segments = offsets.size() - 1;
  Array numbers = Array::empty({load<int64_t>(offsets.bytes() + 8 * segments)}, DType::Int64);
  if (numbers.size() > 0)
    find_segments(offsets.bytes(), segments, 0, numbers.size(), numbers.data<int64_t>());
  return numbers;
}

void fetch(const Term& term, int64_t first, int64_t count, int64_t* values) {
  int64_t* next = values;
  for_each_run(term.loops, first, first + count, count, [&](Offsets offsets, Loop run) {
    if (term.segments == 0) {
      widen(term.bounds, term.dtype, term.data + offsets.src, run, next);
    } else {
      find_segments(term.data, term.segments, offsets.src, run.src == 0 ? 1 : run.count, next);
      if (run.src == 0) std::fill_n(next + 1, run.count - 1, *next);
    }
    next += run.count;
  });
  if (term.spread_size > 0) spread(term, first, count, values);
}

}  // namespace slicekit::cpu
