#include "cpu/rows/whole_runs.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "cpu/backend.hpp"
#include "cpu/rows/order.hpp"

namespace slicekit::cpu::rows {
namespace {

bool is_evenly_spaced(const Side& side) {
  return side.terms.empty() && side.mask.data == nullptr && side.steps.size() <= 1;
}

int64_t step_of(const Side& side) { return side.steps.empty() ? 0 : side.steps[0].src; }

bool has_one_array(const Side& side) {
  if (side.terms.size() != 1 || side.steps.size() != 1 || step_of(side) != 0) return false;
  const Term& term = side.terms[0];
  return term.is_array() && term.bounds.last_start() >= 0 && term.loops.size() == 1;
}

}  // namespace

bool WholeRuns::suits(const RowPlan& plan, const Combiner& combiner) {
  const Side& source = plan.sides[kSource];
  return combiner.accumulates() && (has_one_array(source) || is_evenly_spaced(source)) &&
         is_evenly_spaced(plan.sides[kScale]);
}

bool has_plain_positions(const RowPlan& plan) {
  if (plan.sides[kSource].terms.empty()) return true;
  const Term& term = plan.sides[kSource].terms[0];
  const Array values(const_cast<byte*>(term.data), term.dtype, Shape{plan.entries},
                     Strides{term.loops[0].src});
  // The starts of windows are those values that need no rule.
  Bounds bounds = term.bounds;
  bounds.is_window = true;
  return Cpu().are_acceptable(values, bounds);
}

WholeRuns::WholeRuns(const RowPlan& plan, const Panel& panel, Worker& worker, int64_t capacity,
                     Painter& painter)
    : plan_(plan),
      panel_(panel),
      drawer_(worker.drawer),
      buffers_(worker.buffers),
      memory_(worker.memory),
      painter_(painter) {
  const RowTransfer& transfer = plan.transfer;
  const Carrier carrier = panel.kernels.combiner.carrier();
  has_totals_ = !panel.kernels.combiner.suits_target();
  capacity_ = has_totals_ ? capacity : kMostRuns;
  most_entries_ = panel.kernels.combiner.longest_accumulation();
  if (!transfer.includes_self || transfer.is_blank) start_.emplace();
  if (!transfer.includes_self) store_identity(start_->data(), carrier.dtype, carrier.reduce);
}

bool WholeRuns::run(int64_t begin, int64_t end) {
  const Side& target = plan_.sides[kTarget];
  const bool has_segments = are_segments_inside(target);
  if (has_segments)
    find_segments(target.terms[0].data, target.terms[0].segments, begin, 1, &segment_);
  while (begin < end) {
    const int64_t count = has_segments ? list_segments(begin, end) : list_runs(begin, end);
    // No run is found only if another thread has changed the index.
    if (count == 0) break;
    if (!reduce_runs(begin, count)) return false;
    begin = ends_[count - 1];
  }
  return true;
}

/// Takes the runs that end among the next entries, or else one longer run.
int64_t WholeRuns::list_runs(int64_t begin, int64_t end) {
  const int64_t drawn = std::min({Batch::kEntries, most_entries_, 16 * capacity_, end - begin});
  const int64_t* targets = drawer_.targets(begin, drawn).data();
  const int64_t found = find_runs(targets, drawn, ends_);
  const int64_t count = std::clamp<int64_t>(found - (begin + drawn < end), 1, capacity_);
  for (int64_t run = 0; run < count; ++run) {
    targets_[run] = targets[ends_[run] - 1];
    ends_[run] += begin;
    if (targets_[run] <= kCut) return 0;
  }
  if (found == 1) ends_[0] = end_of_run(drawer_, begin + drawn, end);
  return count;
}

/// Takes the next segments that are not empty: as many as the kernel takes at once, or one longer.
int64_t WholeRuns::list_segments(int64_t begin, int64_t end) {
  const Term& term = plan_.sides[kTarget].terms[0];
  const int64_t limit = std::min(begin + most_entries_, end);
  int64_t segment = segment_;
  int64_t count = 0;
  for (int64_t done = begin; segment < term.segments && count < capacity_ && done < end;
       ++segment) {
    const int64_t next = std::clamp(load<int64_t>(term.data + 8 * (segment + 1)), done, end);
    if (next > limit && count > 0) break;
    targets_[count] = segment * term.stride;
    ends_[count] = next;
    count += next > std::exchange(done, next);
  }
  segment_ = segment;
  return count;
}

bool WholeRuns::reduce_runs(int64_t begin, int64_t count) {
  const std::span<const int64_t> targets(targets_, count);
  const int64_t row_bytes = panel_.kernels.combiner.target_row_bytes();
  for (const int64_t target : targets)
    painter_.leave_out(panel_.bases[kTarget] + target, row_bytes);
  Runs runs{targets_, ends_, count, count, begin, start_ ? start_->data() : nullptr};
  if (!has_totals_) return accumulate(panel_.bases, runs, ends_[count - 1] - begin);

  const Totals& totals = *panel_.kernels.totals;
  for (const int64_t target : targets) {
    for (int64_t line = 0; line < row_bytes; line += kCacheLine)
      __builtin_prefetch(panel_.bases[kTarget] + target + line);
  }
  int64_t numbers[kMostRuns];
  add_steps(0, totals.row_bytes(), count, true, numbers);
  runs.targets = numbers;
  Bases bases = panel_.bases;
  bases[kTarget] = memory_;
  if (!start_) totals.begin(panel_.bases, targets, memory_, buffers_);
  if (!accumulate(bases, runs, ends_[count - 1] - begin)) return false;
  for (int64_t run = 0; run < count; ++run)
    numbers[run] = ends_[run] - std::exchange(begin, ends_[run]);
  totals.finish(panel_.bases, targets, memory_, numbers, buffers_);
  return true;
}

/// Only a single run can have more entries than the kernel takes at once.
bool WholeRuns::accumulate(const Bases& bases, Runs runs, int64_t entries) {
  const Combiner& combiner = panel_.kernels.combiner;
  const int64_t step = step_of(plan_.sides[kScale]);
  for (int64_t left = entries; left > 0; left -= most_entries_) {
    const int64_t count = std::min(left, most_entries_);
    const int64_t end = runs.first_entry + count;
    if (runs.count == 1) runs.ends = &end;
    const Scales scales =
        combiner.scales_from(bases, runs.first_entry * step, step, count, buffers_);
    if (!combiner.accumulate(bases, runs, positions(runs.first_entry, count), scales)) return false;
    runs.first_entry = end;
    runs.start = nullptr;
  }
  return true;
}

Positions WholeRuns::positions(int64_t first, int64_t count) {
  const Side& source = plan_.sides[kSource];
  const int64_t listed = std::min(count + kAhead, plan_.entries - first);
  Positions positions{reinterpret_cast<const byte*>(listed_), listed};
  if (source.terms.empty()) {
    add_steps(first * step_of(source), step_of(source), listed, true, listed_);
    return positions;
  }
  const Term& term = source.terms[0];
  if (term.dtype == DType::Int64 && term.loops[0].src == 8) {
    positions.values = term.data + 8 * first;
  } else {
    fetch(term, first, listed, listed_);
  }
  positions.stride = term.stride;
  positions.last = term.bounds.last_start();
  return positions;
}

}  // namespace slicekit::cpu::rows
