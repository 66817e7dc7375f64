#include "cpu/rows/combiner.hpp"

#include <algorithm>
#include <ranges>

#include "core/reductions.hpp"
#include "cpu/kernels/means.hpp"
#include "cpu/kernels/ties.hpp"

namespace slicekit::cpu::rows {
namespace {

RowLoops with_packed_target(RowLoops row, int64_t size) {
  for (RowLoop& loop : std::views::reverse(row)) {
    if (loop.steps[kTarget] != 0) loop.steps[kTarget] = std::exchange(size, size * loop.count);
  }
  return row;
}

/// The two lists have room for a run for each entry.
Runs runs_in(const RowBatch& batch, int64_t* targets, int64_t* ends) {
  const int64_t* listed = batch.offsets[kTarget];
  if (!batch.has_runs) {
    add_steps(1, 1, batch.count, true, ends);
    return {listed, ends, batch.count, batch.listed};
  }
  const int64_t count = find_runs(listed, batch.count, ends);
  for (int64_t run = 0; run < count; ++run) targets[run] = listed[ends[run] - 1];
  return {targets, ends, count, count};
}

bool has_direct_kernel(Carrier carrier, DType source) {
  return source == carrier.dtype || half_adder(carrier.dtype, source, carrier.reduce) != nullptr;
}

bool may_read_fill(const Side& side) { return may_drop(side.terms); }

}  // namespace

Combiner::Combiner(const RowPlan& plan, const RowLoops& row, std::optional<Carrier> totals)
    : plan_(plan),
      carrier_(totals.value_or(Carrier{plan.sides[kTarget].dtype, plan.transfer.reduce})),
      row_(totals ? with_packed_target(row, totals->size()) : row),
      elements_(iterations(row)),
      suits_target_(carrier_.dtype == plan.sides[kTarget].dtype &&
                    std::ranges::equal(row, row_, {}, &RowLoop::steps, &RowLoop::steps)) {
  const bool is_plain = plan.summed == 1 && !plan.sides[kRival].is_used &&
                        !plan.sides[kSource].has_numbers && carrier_.reduce != Reduce::Mean;
  // Single elements that come in no runs would each pay for the start and the end of one.
  if (is_plain && (!try_accumulating() || elements_ == 1) && !plan.sides[kScale].is_used &&
      has_direct_kernel(carrier_, plan.sides[kSource].dtype)) {
    Loops loops;
    for (const RowLoop& loop : row_)
      loops.push_back({loop.count, loop.steps[kTarget], loop.steps[kSource]});
    direct_.emplace(row_tiling({carrier_.dtype, plan.sides[kSource].dtype, carrier_.reduce}, loops,
                               plan.entries * iterations(plan.outer)));
  }
  if ((!accumulate_ && !direct_) || std::ranges::any_of(plan.sides, may_read_fill))
    prepare_pieces();
}

/// True if the row is some groups, each of which is contiguous elements of `size` in `role`.
bool Combiner::has_one_run(Role role, int64_t size) const {
  return row_.empty() || (row_.size() <= 2 && row_.back().steps[role] == size);
}

Loop Combiner::groups(Role first, Role second) const {
  return row_.size() < 2 ? Loop{}
                         : Loop{row_[0].count, row_[0].steps[first], row_[0].steps[second]};
}

bool Combiner::try_accumulating() {
  const DType source = plan_.sides[kSource].dtype;
  const auto [working, result] = plan_.transfer.value;
  // The kernel takes some columns of several rows at a time.
  if (plan_.rows_overlap) return false;
  if (!has_one_run(kTarget, carrier_.size()) || !has_one_run(kSource, source.size()) ||
      !has_one_run(kScale, 0))
    return false;
  const bool has_scale = plan_.sides[kScale].is_used;
  // Rounding keeps numbers in order, so an extreme may be rounded in place of each product.
  const bool rounds_last = compares(carrier_.reduce) && result == plan_.sides[kTarget].dtype;
  if (has_scale && (working != working_type(source) || (result != working && !rounds_last)))
    return false;
  accumulate_ = accumulate_kernel(carrier_.dtype, source, carrier_.reduce);
  if (accumulate_ && has_scale) {
    RowLoops each_group = row_;
    if (!each_group.empty()) each_group.pop_back();
    scale_.emplace(plan_.sides[kScale], each_group, kScale, working);
  }
  return accumulate_ != nullptr;
}

void Combiner::prepare_pieces() {
  const RowTransfer& transfer = plan_.transfer;
  const bool has_mean_sums = carrier_.reduce == Reduce::Mean;
  if (plan_.summed > 1) {
    source_.emplace(plan_.sides[kSource], row_, kSource, transfer.value.working);
    scale_.emplace(plan_.sides[kScale], row_, kScale, transfer.value.working);
  } else {
    values_.emplace(plan_, row_, kSource, transfer.value,
                    has_mean_sums ? carrier_.dtype : transfer.value.result);
  }
  if (!has_mean_sums)
    writer_.emplace(
        unpacking({carrier_.dtype, transfer.value.result, carrier_.reduce}, without_summed(row_)));
  if (!plan_.sides[kRival].is_used) return;
  const Side& extreme = plan_.sides[kExtreme];
  rivals_.emplace(plan_, row_, kRival, transfer.rival, extreme.dtype);
  extremes_.emplace(extreme, row_, kExtreme, extreme.dtype);
}

const char* Combiner::kernel_name(bool has_runs) const {
  if (uses_registers(has_runs)) return "reduce rows in registers";
  return direct_ ? direct_->kernel().name : "rows through a buffer";
}

void Combiner::run(const Bases& bases, const RowBatch& batch, const Buffers& buffers) const {
  if (uses_registers(batch.has_runs) && !batch.has_marks) return accumulate(bases, batch, buffers);
  if (direct_ && !batch.has_marks) {
    return direct_->run_at_rows({bases[kTarget],
                                 bases[kSource],
                                 {batch.count},
                                 {},
                                 batch.offsets[kTarget],
                                 batch.offsets[kSource]});
  }
  // A mark that no mode explains is a bad position, for which the call is about to fail.
  if (!values_ && !source_) return;
  const int64_t most = rows_in_piece(elements_);
  for (int64_t first = 0; first < batch.count; first += most)
    run_piece(bases, batch.some(first, std::min(most, batch.count - first)), buffers);
}

Scales Combiner::read_scales(const Bases& bases, const RowBatch& entries,
                             const Buffers& buffers) const {
  const int64_t size = working_type(plan_.sides[kSource].dtype).size();
  if (!scale_) {
    size == 4 ? store(buffers[0], 1.0F) : store(buffers[0], 1.0);
    return {buffers[0], 0, 0};
  }
  scale_->read(bases, entries, buffers[0], buffers[1]);
  return {buffers[0], groups(kTarget, kSource).count * size, size};
}

Scales Combiner::scales_from(const Bases& bases, int64_t first, int64_t step, int64_t count,
                             const Buffers& buffers) const {
  if (scale_ && plan_.sides[kScale].dtype == plan_.transfer.value.working)
    return {bases[kScale] + first, step, groups(kTarget, kScale).src};
  int64_t offsets[Batch::kEntries];
  if (scale_) add_steps(first, step, count, true, offsets);
  return read_scales(bases, {count, count, {nullptr, nullptr, offsets}, false}, buffers);
}

bool Combiner::accumulate(const Bases& bases, Runs runs, Positions positions, Scales scales) const {
  const Loop each_group = groups(kTarget, kSource);
  return accumulate_({bases[kTarget], bases[kSource], runs, positions, scales, each_group,
                      elements_ / each_group.count});
}

void Combiner::accumulate(const Bases& bases, const RowBatch& batch, const Buffers& buffers) const {
  const int64_t most = longest_accumulation();
  for (int64_t first = 0; first < batch.count; first += most) {
    const RowBatch piece = batch.some(first, std::min(most, batch.count - first));
    int64_t targets[2 * Batch::kEntries];
    int64_t ends[2 * Batch::kEntries];
    accumulate(bases, runs_in(piece, targets, ends),
               {reinterpret_cast<const byte*>(piece.offsets[kSource]), piece.listed},
               read_scales(bases, piece, buffers));
  }
}

void Combiner::run_piece(const Bases& bases, const RowBatch& piece, const Buffers& buffers) const {
  if (plan_.summed > 1) {
    read_dots(bases, piece, buffers);
  } else {
    find_ties(bases, piece, buffers);
    values_->read(bases, piece, buffers[0], buffers);
    keep_ties(piece, buffers[0], buffers);
  }
  const int64_t* targets = piece.offsets[kTarget];
  if (writer_) {
    const int64_t row_bytes = elements_ / plan_.summed * plan_.transfer.value.result.size();
    return writer_->run_at_rows(
        {bases[kTarget], buffers[0], {piece.count, 0, row_bytes}, {}, targets});
  }
  const auto add = mean_kernels(carrier_.dtype).add;
  for (int64_t i = 0; i < piece.count; ++i)
    add(bases[kTarget] + targets[i], buffers[0] + i * elements_ * carrier_.dtype.size(), elements_);
}

/// Leaves the sums in the first buffer.
void Combiner::read_dots(const Bases& bases, const RowBatch& piece, const Buffers& buffers) const {
  const DType dtype = plan_.transfer.value.working;
  const auto is_ready = [&](Role role) {
    return plan_.sides[role].dtype == dtype && has_one_run(role, dtype.size());
  };
  if (is_ready(kSource) && is_ready(kScale) && row_.back().count == plan_.summed &&
      !piece.has_marks && !rivals_) {
    return dot_kernel(dtype)(buffers[0], bases[kSource], bases[kScale],
                             {piece.offsets[kSource], piece.offsets[kScale], piece.count,
                              piece.listed, groups(kSource, kScale), plan_.summed});
  }
  find_ties(bases, piece, buffers);
  source_->read(bases, piece, buffers[3], buffers[0]);
  scale_->read(bases, piece, buffers[4], buffers[0]);
  keep_ties(piece, buffers[3], buffers);
  keep_ties(piece, buffers[4], buffers);
  const int64_t start = 0;
  const int64_t bytes = plan_.summed * dtype.size();
  dot_kernel(dtype)(
      buffers[0], buffers[3], buffers[4],
      {&start, &start, 1, 1, {piece.count * elements_ / plan_.summed, bytes, bytes}, plan_.summed});
}

/// Leaves them in the third buffer, if the plan has rivals.
void Combiner::find_ties(const Bases& bases, const RowBatch& piece, const Buffers& buffers) const {
  if (!rivals_) return;
  rivals_->read(bases, piece, buffers[0], buffers);
  extremes_->read(bases, piece, buffers[1], nullptr);
  cpu::find_ties(plan_.sides[kExtreme].dtype, buffers[0], buffers[1], piece.count * elements_,
                 buffers[2]);
}

void Combiner::keep_ties(const RowBatch& piece, byte* values, const Buffers& buffers) const {
  if (rivals_)
    cpu::keep_ties(plan_.transfer.value.working.size(), values, buffers[2],
                   piece.count * elements_);
}

}  // namespace slicekit::cpu::rows
