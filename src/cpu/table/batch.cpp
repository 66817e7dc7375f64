#include "cpu/table/batch.hpp"

#include <algorithm>

namespace slicekit::cpu {
namespace {

/// `locate` for a term with stretches. Only a whole one with the block's step has an offset.
bool locate_stretches(const Term& term, const Locator& locator, int64_t first, int64_t count,
                      int64_t* offsets) {
  Stretch stretches[Batch::kEntries];
  fetch_stretches(term, first, count, stretches);
  const int64_t size = term.bounds.size;
  const auto is_inside = [&](int64_t at) { return at >= locator.begin && at < locator.end; };
  bool all_inside = true;
  for (int64_t i = 0; i < count; ++i) {
    const auto [start, step, elements] = stretches[i];
    if (offsets[i] > kCut && elements == size && step == term.window_step && is_inside(start) &&
        is_inside(start + (size - 1) * step)) {
      offsets[i] += start * term.stride;
    } else {
      all_inside = false;
      if (offsets[i] != kOutside) offsets[i] = elements == 0 ? kOutside : kCut;
    }
  }
  return all_inside;
}

}  // namespace

void list_steps(const Loops& loops, int64_t first, int64_t count, int64_t* offsets) {
  for_each_run(loops, first, first + count, count, [&](Offsets start, Loop run) {
    for (int64_t i = 0; i < run.count; ++i) *offsets++ = start.src + i * run.src;
  });
}

bool draw_offsets(std::span<const Term> terms, int64_t first, int64_t count, Ownership owned,
                  bool& expects_plain_values, int64_t* offsets) {
  int64_t values[Batch::kEntries];
  for (int term = 0; term < std::ssize(terms) && expects_plain_values; ++term) {
    fetch(terms[term], first, count, values);
    expects_plain_values =
        !terms[term].bounds.has_stretches &&
        locate_inside(locator_for(terms, term, owned), values, count, term == 0, offsets);
  }
  if (expects_plain_values) return true;
  bool all_inside = true;
  std::fill_n(offsets, count, 0);
  for (int term = 0; term < std::ssize(terms); ++term) {
    const Locator locator = locator_for(terms, term, owned);
    if (locator.bounds.has_stretches) {
      all_inside = locate_stretches(terms[term], locator, first, count, offsets);
    } else {
      fetch(terms[term], first, count, values);
      all_inside = locate(locator, values, count, offsets);
    }
  }
  return all_inside;
}

}  // namespace slicekit::cpu
