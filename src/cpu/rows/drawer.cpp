#include "cpu/rows/drawer.hpp"

#include <algorithm>
#include <numeric>

#include "cpu/kernels/offsets.hpp"
#include "cpu/table/masks.hpp"

namespace slicekit::cpu::rows {
namespace {

/// So many entries wait for the next batch, and can be prefetched at the end of this one.
constexpr int64_t kHeldBack = 32;

/// Among scattered rows, the hardware loses track of an index array.
void prefetch_values(const Term& term, int64_t first, int64_t count) {
  if (!term.is_array() || term.loops.size() != 1 || term.loops[0].src != term.dtype.size()) return;
  for (int64_t i = 0; i < count * term.dtype.size(); i += kCacheLine)
    __builtin_prefetch(term.data + first * term.dtype.size() + i, 0, 2);
}

}  // namespace

void MaskCursor::draw(const MaskTerm& mask, int64_t first, int64_t count, int64_t* offsets) {
  const int64_t elements = iterations(mask.loops);
  if (first < first_entry_ || first > first_entry_ + count_) {
    const int64_t chunk = std::ranges::upper_bound(*mask.totals, first) - mask.totals->begin();
    next_element_ = MaskChunks(elements).first(chunk);
    first_entry_ = true_before(*mask.totals, chunk);
    count_ = 0;
  }
  for (const int64_t end = first + count; first < end;) {
    const int64_t taken = std::min(end, first_entry_ + count_) - first;
    if (taken > 0) {
      offsets = std::copy_n(listed_ + (first - first_entry_), taken, offsets);
      first += taken;
    } else if (next_element_ == elements) {
      // Another thread has changed the mask since it was counted.
      std::fill_n(offsets, end - first, 0);
      return;
    } else {
      const int64_t begin =
          std::exchange(next_element_, std::min(next_element_ + kLongestListed, elements));
      first_entry_ += count_;
      count_ = list_offsets(mask.data, mask.loops, begin, next_element_, listed_);
    }
  }
}

/// Returns false if some of the offsets are marks.
bool Drawer::draw_side(int role, int64_t first, int64_t count, int64_t* offsets) {
  if (sorted_ != nullptr && role == kTarget) {
    const std::span<const int64_t> targets = sorted_->numbering.offsets();
    for (int64_t i = 0; i < count; ++i) offsets[i] = targets[sorted_->numbers[first + i]];
    return true;
  }
  if (sorted_ != nullptr) {
    const int64_t* all = sorted_->offsets[role].data();
    const std::uint32_t* order = &sorted_->order[first];
    for (int64_t i = 0; i < count; ++i) offsets[i] = all[order[i]];
    return !sorted_->has_marks;
  }
  const Side& side = plan_.sides[role];
  if (side.mask.data != nullptr) {
    cursors_[role].draw(side.mask, first, count, offsets);
    return true;
  }
  const bool has_terms = !side.terms.empty();
  const bool all_inside = !has_terms || draw_offsets(side.terms, first, count, {},
                                                     expects_plain_values_[role], offsets);
  if (has_terms && side.steps.size() == 1 && side.steps[0].src == 0) return all_inside;
  for_each_run(side.steps, first, first + count, count, [&](Offsets start, Loop run) {
    add_steps(start.src, run.src, run.count, !has_terms, offsets);
    offsets += run.count;
  });
  return all_inside;
}

/// Drops the others from `count` listed entries, and returns how many are left.
int64_t Drawer::keep_owned(int64_t first, int64_t count, Owned owned) {
  byte is_owned[Batch::kEntries];
  int64_t kept[Batch::kEntries];
  mark_between(lists_[kTarget] + first, count, owned.begin, owned.end, is_owned);
  const int64_t left = list_true(is_owned, count, first, 1, kept);
  for (int role = 0; role < kRoles; ++role) {
    if (!plan_.sides[role].is_used) continue;
    int64_t* list = lists_[role];
#pragma GCC unroll 4
    for (int64_t i = 0; i < left; ++i) list[first + i] = list[kept[i]];
  }
  return left;
}

/// Adds `count` entries from `first` on to the batch, or those of them that are owned.
void Drawer::extend(RowBatch& batch, int64_t first, int64_t count, Owned owned) {
  const bool targets_are_inside = draw_side(kTarget, first, count, lists_[kTarget] + batch.listed);
  for (int role = kSource; role < kRoles; ++role) {
    if (plan_.sides[role].is_used && batch.offsets[role] == lists_[role])
      batch.has_marks |= !draw_side(role, first, count, lists_[role] + batch.listed);
  }
  all_inside_ &= targets_are_inside && !batch.has_marks;
  batch.listed +=
      targets_are_inside && owned == Owned() ? count : keep_owned(batch.listed, count, owned);
}

/// Draws from `next` on, which it advances, until it has a batch or gets to `end`.
RowBatch Drawer::draw(int64_t& next, int64_t end, Owned owned) {
  RowBatch batch{
      0, held_back_.listed, {}, held_back_.has_marks && held_back_.listed > 0, !plan_.is_unique};
  for (int role = 0; role < kRoles; ++role) {
    const Side& side = plan_.sides[role];
    batch.offsets[role] = lists_[share_mask(side, plan_.sides[kTarget]) ? kTarget : role];
    if (side.is_used) std::copy_n(held_back_.offsets[role], batch.listed, lists_[role]);
  }
  bool has_new_marks = false;
  while (next < end && batch.listed < Batch::kEntries) {
    const int64_t count = std::min(Batch::kEntries, end - next);
    const bool had_marks = std::exchange(batch.has_marks, false);
    extend(batch, std::exchange(next, next + count), count, owned);
    has_new_marks |= batch.has_marks;
    batch.has_marks |= had_marks;
  }
  batch.count = batch.listed - (next < end ? kHeldBack : 0);
  held_back_ = batch.some(batch.count, 0);
  held_back_.has_marks = has_new_marks;
  for (const Side& side : plan_.sides) {
    for (const Term& term : side.terms)
      prefetch_values(term, next, sorted_ ? 0 : std::min(Batch::kEntries, end - next));
  }
  return batch;
}

std::span<const int64_t> Drawer::targets(int64_t first, int64_t count) {
  draw_side(kTarget, first, count, lists_[kTarget]);
  return {lists_[kTarget], static_cast<size_t>(count)};
}

SortedRows::SortedRows(const RowPlan& plan) : numbering(plan), numbers(plan.entries) {
  for (int role = kSource; role < kRoles; ++role)
    offsets[role].resize(plan.sides[role].is_used ? plan.entries : 0);
  Drawer drawer(plan);
  int64_t count = 0;
  drawer.for_each_batch(0, plan.entries, {}, [&](const RowBatch& batch) {
    int64_t found[2 * Batch::kEntries];
    numbering.look_up(batch.offsets[kTarget], batch.count, 1, found);
    std::copy_n(found, batch.count, numbers.data() + count);
    for (int role = kSource; role < kRoles; ++role) {
      if (plan.sides[role].is_used)
        std::copy_n(batch.offsets[role], batch.count, offsets[role].data() + count);
    }
    count += batch.count;
    has_marks |= batch.has_marks;
  });
  all_inside = drawer.all_inside();

  Scratch<int64_t> starts(numbering.count() + 1, 0);
  for (int64_t i = 0; i < count; ++i) ++starts[numbers[i] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  order.resize(count);
  for (int64_t i = 0; i < count; ++i) order[starts[numbers[i]]++] = i;
  // The numbers are put in that order too, where they only count up.
  for (int64_t number = 0, first = 0; number < numbering.count(); first = starts[number++])
    std::fill(&numbers[first], numbers.data() + starts[number], number);
}

}  // namespace slicekit::cpu::rows
