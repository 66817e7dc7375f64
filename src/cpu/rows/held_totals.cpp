#include "cpu/rows/held_totals.hpp"

#include <algorithm>

namespace slicekit::cpu::rows {

/// Gives entries their places until a target finds no room, and returns how far it got.
int64_t RunTotals::take_runs(const int64_t* targets, int64_t first, int64_t end) {
  const int64_t row_bytes = panel_.kernels.totals->row_bytes();
  int64_t held = held_;
  int64_t last = held == 0 ? kOutside : targets_[held - 1];
  int64_t count = held == 0 ? 0 : counts_[held - 1];
  for (; first < end; ++first) {
    // Where a run ends cannot be foreseen, so there is no branch on it.
    const bool is_new = targets[first] != last;
    if (held + is_new > capacity_) break;
    held += is_new;
    count = (count & (int64_t{is_new} - 1)) + 1;
    targets_[held - 1] = last = targets[first];
    counts_[held - 1] = count;
    places_[first] = (held - 1) * row_bytes;
  }
  held_ = held;
  return first;
}

void RunTotals::add(RowBatch batch) {
  const Totals& totals = *panel_.kernels.totals;
  const int64_t* targets = std::exchange(batch.offsets[kTarget], places_);
  Bases bases = panel_.bases;
  bases[kTarget] = memory_;
  for (int64_t first = 0; first < batch.count;) {
    const int64_t begun = held_;
    const int64_t end = take_runs(targets, first, batch.count);
    totals.begin(panel_.bases, {targets_ + begun, targets_ + held_},
                 memory_ + begun * totals.row_bytes(), buffers_);
    if (end > first) panel_.kernels.combiner.run(bases, batch.some(first, end - first), buffers_);
    if (end < batch.count) flush();
    first = end;
  }
}

void RunTotals::flush() {
  for (const int64_t target : std::span(targets_, held_))
    painter_.leave_out(panel_.bases[kTarget] + target, panel_.kernels.combiner.target_row_bytes());
  panel_.kernels.totals->finish(panel_.bases, {targets_, targets_ + std::exchange(held_, 0)},
                                memory_, counts_, buffers_);
}

NumberedTotals::NumberedTotals(const RowPlan& plan, int64_t row_bytes)
    : numbering_(plan), row_bytes_(row_bytes), needs_counts_(plan.transfer.reduce == Reduce::Mean) {
  make_room(numbering_.most_in_table());
}

void NumberedTotals::make_room(int64_t targets) {
  memory_.resize(ceil_div(targets * row_bytes_, sizeof(double)));
  if (needs_counts_) counts_.resize(memory_.size() * sizeof(double) / row_bytes_);
}

void NumberedTotals::add(const Panel& panel, RowBatch batch, const Buffers& buffers) {
  const Totals& kernels = *panel.kernels.totals;
  const int64_t row_bytes = kernels.row_bytes();
  int64_t places[2 * Batch::kEntries];
  numbering_.look_up(batch.offsets[kTarget], batch.count, needs_counts_ ? 1 : row_bytes, places);
  const int64_t known = numbering_.count();
  if (ceil_div(known * row_bytes_, sizeof(double)) > std::ssize(memory_)) make_room(2 * known);
  if (needs_counts_) {
    std::fill(counts_.data() + begun_, counts_.data() + known, 0);
    for (int64_t i = 0; i < batch.count; ++i) {
      ++counts_[places[i]];
      places[i] *= row_bytes;
    }
  }
  kernels.begin(panel.bases, numbering_.offsets().subspan(begun_), totals() + begun_ * row_bytes,
                buffers);
  begun_ = known;
  Bases bases = panel.bases;
  bases[kTarget] = totals();
  std::fill(places + batch.count, places + batch.listed, 0);
  batch.offsets[kTarget] = places;
  panel.kernels.combiner.run(bases, batch, buffers);
}

void NumberedTotals::flush(const Panel& panel, const Buffers& buffers) {
  panel.kernels.totals->finish(panel.bases, numbering_.offsets(), totals(), counts_.data(),
                               buffers);
  begun_ = 0;
}

}  // namespace slicekit::cpu::rows
