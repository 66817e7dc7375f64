#include "cpu/table/batch.hpp"

#include <algorithm>

namespace slicekit::cpu {

bool draw_offsets(std::span<const Term> terms, int64_t first, int64_t count, Ownership owned,
                  bool& expects_plain_values, int64_t* offsets) {
  int64_t values[Batch::kEntries];
  for (int term = 0; term < std::ssize(terms) && expects_plain_values; ++term) {
    fetch(terms[term], first, count, values);
    expects_plain_values =
        locate_inside(locator_for(terms, term, owned), values, count, term == 0, offsets);
  }
  if (expects_plain_values) return true;
  bool all_inside = true;
  std::fill_n(offsets, count, 0);
  for (int term = 0; term < std::ssize(terms); ++term) {
    fetch(terms[term], first, count, values);
    all_inside = locate(locator_for(terms, term, owned), values, count, offsets);
  }
  return all_inside;
}

}  // namespace slicekit::cpu
