#pragma once

#include "cpu/kernels/offsets.hpp"
#include "plan/plan.hpp"

// Reads the caller's index arrays.
namespace slicekit::cpu {

void reject_first_unacceptable(const Array& array, const Bounds& bounds);

/// A C-contiguous array of `Bounds::widen` of each value.
Array widened(const Array& values, const Bounds& bounds);

/// The index array that segments stand for. The offsets are checked, contiguous and int64.
Array list_segments(const Array& offsets);

/// Reads the values of `count` entries from `first` on. The copy is what gets checked and used, so
/// a thread that changes the array meanwhile cannot cause an access out of bounds.
void fetch(const Term& term, int64_t first, int64_t count, int64_t* values);

/// The same as a stretch for each entry, which is of one element for an index array.
void fetch_stretches(const Term& term, int64_t first, int64_t count, Stretch* stretches);
Stretch stretch_at(const Term& term, int64_t entry);

/// Which entries a thread applies: those that fall in its part of one term's axis.
struct Ownership {
  int term = -1;  ///< None: the thread applies them all.
  int64_t begin = 0;
  int64_t end = 0;
};

inline Locator locator_for(std::span<const Term> terms, int term, Ownership owned) {
  const Bounds& bounds = terms[term].bounds;
  const bool is_shared = term == owned.term;
  return {bounds, terms[term].stride, is_shared ? owned.begin : 0,
          is_shared ? owned.end : bounds.length};
}

}  // namespace slicekit::cpu
