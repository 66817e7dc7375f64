#pragma once

#include <span>

#include "core/memory.hpp"
#include "plan/rows.hpp"

namespace slicekit::cpu::rows {

/// Numbers the distinct offsets that some terms give, in the order in which they first appear.
class Numbering {
 public:
  /// `lookups` offsets will be looked up, which come from `entries` values of the terms. They are
  /// more than those only for windows. The source's side of `steps` is added to each.
  Numbering(std::span<const Term> terms, const Loops& steps, int64_t entries, int64_t lookups);

  /// For the rows of a plan's target.
  explicit Numbering(const RowPlan& plan)
      : Numbering(plan.sides[kTarget].terms, plan.sides[kTarget].steps,
                  plan.entries / plan.window_elements, plan.entries) {}

  /// If so, it never needs more memory.
  bool has_room_for_all() const { return most_in_table_ == possible_; }

  /// There are at most this many distinct offsets, unless the plan has windows.
  int64_t most_in_table() const { return most_in_table_; }

  /// Sets each of `numbers` to the number of that offset, times `scale`.
  void look_up(const int64_t* offsets, int64_t count, int64_t scale, int64_t* numbers);

  /// The offset that has each number.
  std::span<const int64_t> offsets() const {
    return {offsets_.data(), static_cast<size_t>(count_)};
  }
  int64_t count() const { return count_; }

 private:
  void make_room(int64_t more);
  void rebuild(int64_t capacity);
  std::uint64_t home_of(int64_t offset) const;
  std::uint32_t& find(int64_t offset, std::uint64_t place);

  int64_t lowest_ = 0;
  int shift_ = 0;  // The bits that all offsets have in common.
  int64_t possible_ = 0;
  int64_t most_in_table_ = 0;
  int hash_shift_ = 0;
  bool is_direct_ = false;        // The table has a place for every possible offset.
  Scratch<std::uint32_t> table_;  // Each number plus one, or zero.
  Scratch<int64_t> offsets_;
  int64_t count_ = 0;
};

}  // namespace slicekit::cpu::rows
