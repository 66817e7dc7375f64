#include "cpu/table/indices.hpp"

#include <algorithm>
#include <atomic>

#include "core/elements.hpp"
#include "core/layout.hpp"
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

/// The values along one run of a term's loops.
void read_values(const Term& term, const Bounds& bounds, int64_t start, Loop run, int64_t* values) {
  if (term.data == nullptr) return add_steps(start, run.src, run.count, true, values);
  if (term.segments == 0) return widen(bounds, term.dtype, term.data + start, run, values);
  find_segments(term.data, term.segments, start, run.src == 0 ? 1 : run.count, values);
  if (run.src == 0) std::fill_n(values + 1, run.count - 1, *values);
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

/// True if the mode accepts elements `begin` to `end`, of which there are some.
bool fit(const Array& array, const Bounds& bounds, int64_t begin, int64_t end) {
  const int64_t lowest = bounds.lowest_value();
  if (array.dtype() == DType::Int32 && is_contiguous(array))
    return all_int32_between(array.bytes() + 4 * begin, end - begin, lowest, bounds.last_start());
  bool all_fit = true;
  for_each_piece(array, bounds, begin, end, [&](const byte* values, int64_t count) {
    all_fit &= all_between(values, count, lowest, bounds.last_start());
  });
  return all_fit;
}

/// Calls `store(i, stretch)` for each of the entries, where `bounds` are the window's.
template <class Store>
void for_each_stretch(const Term& term, const Bounds& bounds, int64_t first, int64_t count,
                      const Store& store) {
  int64_t entry = 0;
  for_each_run(term.loops, first, first + count, kPiece, [&](Offsets start, Loop run) {
    int64_t values[kPiece];
    if (!bounds.has_stretches) read_values(term, bounds, start.src, run, values);
    for (int64_t i = 0; i < run.count; ++i, ++entry) {
      store(entry, bounds.has_stretches ? load<Stretch>(term.data + start.src + i * run.src)
                                        : bounds.stretch_of(values[i]));
    }
  });
}

/// The positions of entries that are the elements of windows.
void fetch_spread(const Term& term, int64_t first, int64_t count, int64_t* positions) {
  const Bounds& bounds = term.spread;
  int64_t element = first / term.spread_period % bounds.size;
  int64_t phase = first % term.spread_period;
  for_each_stretch(term, bounds, first, count, [&](int64_t i, Stretch stretch) {
    positions[i] = bounds.position(stretch, element);
    if (++phase < term.spread_period) return;
    phase = 0;
    if (++element == bounds.size) element = 0;
  });
}

}  // namespace

bool Cpu::are_acceptable(const Array& array, const Bounds& bounds) {
  std::atomic<bool> all_fit = true;
  parallel(threads_for(8.0 * static_cast<double>(array.size())), [&](Share share) {
    // It goes backwards, so that the write which follows finds its first values in the cache.
    constexpr int64_t kChunk = 32 * kPiece;
    const int64_t begin = share.begin(array.size());
    for (int64_t end = share.end(array.size()); end > begin; end -= kChunk) {
      if (!fit(array, bounds, std::max(begin, end - kChunk), end)) all_fit = false;
    }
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

Array widened(const Array& values, const Bounds& bounds) {
  Array wide = Array::empty(values.shape(), DType::Int64);
  byte* next = wide.bytes();
  if (wide.size() == 0) return wide;
  for_each_piece(values, bounds, 0, values.size(), [&](const byte* piece, int64_t count) {
    next = std::copy_n(piece, 8 * count, next);
  });
  return wide;
}

Array list_segments(const Array& offsets) {
  const int64_t segments = offsets.size() - 1;
  Array numbers = Array::empty({load<int64_t>(offsets.bytes() + 8 * segments)}, DType::Int64);
  if (numbers.size() > 0)
    find_segments(offsets.bytes(), segments, 0, numbers.size(), numbers.data<int64_t>());
  return numbers;
}

void fetch(const Term& term, int64_t first, int64_t count, int64_t* values) {
  if (term.spread.size > 0) return fetch_spread(term, first, count, values);
  for_each_run(term.loops, first, first + count, count, [&](Offsets start, Loop run) {
    read_values(term, term.bounds, start.src, run, values);
    values += run.count;
  });
}

Stretch stretch_at(const Term& term, int64_t entry) {
  const int64_t start = term.loops.size() == 1 ? entry * term.loops[0].src
                                               : Odometer(term.loops, entry).offsets().src;
  if (term.bounds.has_stretches) return load<Stretch>(term.data + start);
  int64_t value = 0;
  read_values(term, term.bounds, start, {1, 0, term.dtype.size()}, &value);
  return term.bounds.stretch_of(value);
}

void fetch_stretches(const Term& term, int64_t first, int64_t count, Stretch* stretches) {
  for_each_stretch(term, term.bounds, first, count,
                   [=](int64_t i, Stretch stretch) { stretches[i] = stretch; });
}

}  // namespace slicekit::cpu
