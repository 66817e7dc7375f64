#pragma once

#include "cpu/kernels/masks.hpp"
#include "cpu/table/indices.hpp"
#include "plan/plan.hpp"

namespace slicekit::cpu {

/// Consecutive entries of a table, as offsets into the indexed array.
struct Entries {
  int64_t first;
  int64_t count;
  const int64_t* offsets;
  bool has_marks;  ///< Some offsets may be `kOutside` or `kCut`.
};

/// Stores the offsets of up to `Batch::kEntries` entries, and returns false if some are marks.
/// Values are rarely negative or outside, but where some were, more will be: `expects_plain_values`
/// carries that from call to call.
bool draw_offsets(std::span<const Term> terms, int64_t first, int64_t count, Ownership owned,
                  bool& expects_plain_values, int64_t* offsets);

/// Stores the source's offset in each of `count` iterations of `loops`, from `first` on.
void list_steps(const Loops& loops, int64_t first, int64_t count, int64_t* offsets);

/// Holds entries while they are used.
struct Batch {
  static constexpr int64_t kEntries = 512;

  /// Draws up to `kEntries` entries.
  void draw(std::span<const Term> terms, int64_t first_entry, int64_t entries, Ownership owned) {
    first = first_entry;
    count = entries;
    has_marks = !draw_offsets(terms, first, count, owned, expects_plain_values, offsets);
  }

  Entries entries() const { return entries(0, count); }
  Entries entries(int64_t skipped, int64_t taken) const {
    return {first + skipped, taken, offsets + skipped, has_marks};
  }

  int64_t first = 0;
  int64_t count = 0;
  bool has_marks = false;
  bool expects_plain_values = true;
  int64_t offsets[kEntries + kLongestListed];  ///< A mask's last piece may run over `kEntries`.
};

}  // namespace slicekit::cpu
