#include "cpu/table/batch.hpp"

#include <algorithm>

namespace slicekit::cpu {

void Batch::draw(const TablePlan& plan, int64_t first_entry, int64_t entries, Ownership owned) {
  first = first_entry;
  count = entries;
  has_marks = false;
  int64_t values[kEntries];
  for (int term = 0; term < plan.terms.size() && expects_plain_values; ++term) {
    fetch(plan.terms[term], first, count, values);
    expects_plain_values =
        locate_inside(locator_for(plan, term, owned), values, count, term == 0, offsets);
  }
  if (expects_plain_values) return;
  std::fill_n(offsets, count, 0);
  for (int term = 0; term < plan.terms.size(); ++term) {
    fetch(plan.terms[term], first, count, values);
    has_marks = !locate(locator_for(plan, term, owned), values, count, offsets);
  }
}

}  // namespace slicekit::cpu
