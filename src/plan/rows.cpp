#include "plan/rows.hpp"

#include <algorithm>
#include <bitset>
#include <cstdlib>
#include <ranges>

#include "core/reductions.hpp"

namespace slicekit {
namespace {

/// A row of any operand, and a few buffers like it, stay in the second cache.
constexpr int64_t kLongestRowBytes = 64 * KiB;
constexpr int64_t kLongestSum = 64 * KiB;

/// With fewer entries, the loops before them are better part of the row, whatever their strides.
constexpr int64_t kEnoughEntries = 64;

/// Threads cannot share rows that overlap, so a row this long takes in no more windows.
constexpr int64_t kLongEnoughRow = 64;

/// Where the elements of `unstored_numbers` would start.
byte first_number;

using AxisSet = std::bitset<kMaxRank>;

/// One operand as seen along the axes of the whole transfer.
class Aligned {
 public:
  Aligned(const Selected& operand, int rank)
      : array_(*operand.array),
        selection_(operand.selection),
        shape_(operand.shape()),
        shift_(shape_.size() - rank) {}

  /// What the lookups do not account for.
  int64_t step(int axis) const {
    if (!moves(axis)) return 0;
    if (selection_ == nullptr) return array_.strides()[axis + shift_];
    return is_cut(axis) ? 0 : stride_of(array_.strides(), selection_->walks[axis + shift_]);
  }

  bool is_table(int axis) const {
    return moves(axis) && selection_ != nullptr && selection_->has_table() &&
           selection_->is_in_table(axis + shift_);
  }

  /// The window that goes along the axis, or null.
  const Lookup* window(int axis) const {
    if (!moves(axis) || selection_ == nullptr) return nullptr;
    const Lookup* found =
        std::ranges::find(selection_->lookups, selection_->walks[axis + shift_].axis,
                          [](const Lookup& lookup) { return lookup.bounds.axis; });
    return found == selection_->lookups.end() || !found->bounds.is_window ? nullptr : found;
  }

  bool is_cut(int axis) const { return window(axis) && cuts_windows(window(axis)->bounds.mode); }

  int64_t term_step(const Lookup& lookup, int axis) const {
    return is_table(axis) ? slicekit::term_step(lookup, axis + shift_ - selection_->table_begin,
                                                selection_->table_end - selection_->table_begin)
                          : 0;
  }

 private:
  bool moves(int axis) const { return axis + shift_ >= 0 && shape_[axis + shift_] > 1; }

  const Array& array_;
  const Selection* selection_;
  const Shape& shape_;
  int shift_;
};

/// The axes along which some lookup changes.
AxisSet lookup_axes(const RowTransfer& transfer) {
  const Shape& shape = transfer.shape;
  AxisSet axes;
  for (const Selected& operand : transfer.operands) {
    for (int axis = 0; operand.array != nullptr && axis < shape.size(); ++axis) {
      const Aligned side(operand, shape.size());
      if (side.is_table(axis) || side.is_cut(axis)) axes.set(axis);
    }
  }
  return axes;
}

/// The same, and those along which the target's rows could come to overlap.
AxisSet entry_axes(const RowTransfer& transfer) {
  const Shape& shape = transfer.shape;
  AxisSet axes = lookup_axes(transfer);
  const Aligned target(transfer.operands[kTarget], shape.size());
  const bool has_two_factors = transfer.operands[kScale].array != nullptr;
  int64_t summed = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    const bool stays = target.step(axis) == 0;
    const bool is_summed =
        stays && has_two_factors && !axes[axis] && shape[axis] <= kLongestSum / summed;
    summed = is_summed ? summed * shape[axis] : kLongestSum;
    if (target.window(axis) || (stays && !is_summed)) axes.set(axis);
  }
  return axes;
}

/// Those of the entries' `axes` that go along the target's windows, but may be part of the row.
AxisSet windows_in_row(const RowTransfer& transfer, AxisSet axes) {
  const Shape& shape = transfer.shape;
  const AxisSet looked_up = lookup_axes(transfer);
  const Aligned target(transfer.operands[kTarget], shape.size());
  AxisSet windows;
  if (!transfer.is_unique && !transfer.works_in_target()) return windows;
  int64_t elements = 1;
  for (int axis = shape.size() - 1; axis >= 0; elements *= shape[axis--]) {
    const bool is_whole_window = target.window(axis) && !looked_up[axis];
    // Rows that overlap keep the order of the elements only if they come after all entries.
    if (!transfer.is_unique && ((axes[axis] && !is_whole_window) || elements >= kLongEnoughRow))
      break;
    windows[axis] = is_whole_window;
  }
  return windows;
}

Term term_of(const Lookup& lookup, const Selected& operand, const Shape& shape, AxisSet axes) {
  const Aligned aligned(operand, shape.size());
  Term term(lookup, operand.array->strides());
  term.spread_period = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!axes[axis]) continue;
    append_merged(term.loops, {shape[axis], 0, aligned.term_step(lookup, axis)});
    term.spread_period *= shape[axis];
    if (aligned.window(axis) == &lookup) term.spread_period = 1;
  }
  const Bounds& bounds = lookup.bounds;
  if (bounds.has_stretches || (bounds.size > 1 && cuts_windows(bounds.mode)))
    term.spread = std::exchange(term.bounds, {bounds.axis, bounds.length, 1, true, Mode::Drop});
  return term;
}

void describe(Side& side, const Selected& operand, const Shape& shape, AxisSet axes) {
  const Array& array = *operand.array;
  side.is_used = true;
  side.data = array.bytes();
  side.has_numbers = side.data == &first_number;
  side.dtype = array.dtype();
  side.fill = operand.fill;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis])
      append_merged(side.steps, {shape[axis], 0, Aligned(operand, shape.size()).step(axis)});
  }
  if (operand.selection == nullptr) return;
  side.data += origin_offset(array.strides(), *operand.selection);
  for (const Lookup& lookup : operand.selection->lookups) {
    if (lookup.is_mask()) {
      side.mask.assign(lookup, array.strides());
    } else {
      side.terms.push_back(term_of(lookup, operand, shape, axes));
    }
  }
}

/// The loop for an axis of the row, which goes upwards in the target. The sides move to its start.
RowLoop row_loop(RowPlan& plan, int axis) {
  const RowTransfer& transfer = plan.transfer;
  RowLoop loop{transfer.shape[axis]};
  for (int role = 0; role < kRoles; ++role) {
    if (plan.sides[role].is_used)
      loop.steps[role] = Aligned(transfer.operands[role], transfer.shape.size()).step(axis);
  }
  if (loop.steps[kTarget] >= 0) return loop;
  for (int role = 0; role < kRoles; ++role) {
    plan.sides[role].data += (loop.count - 1) * loop.steps[role];
    loop.steps[role] = -loop.steps[role];
  }
  return loop;
}

void append_merged(RowLoops& loops, RowLoop inner) {
  const auto goes_on = [&](int64_t outer, int64_t step) { return outer == step * inner.count; };
  if (!loops.empty() && std::ranges::equal(loops.back().steps, inner.steps, goes_on)) {
    inner.count *= loops.back().count;
    loops.pop_back();
  }
  loops.push_back(inner);
}

/// Moves the row's first loops outside, and then pieces of the next, until it has at most `most`
/// elements besides those that are summed.
void cut_row(RowPlan& plan, int64_t most) {
  while (iterations(plan.row) > std::max(most, plan.summed)) {
    RowLoop& first = plan.row[0];
    const int64_t piece = most / (iterations(plan.row) / first.count);
    if (piece <= 1) {
      plan.outer.push_back(first);
      plan.row.erase(0);
      continue;
    }
    RowLoop pieces{ceil_div(first.count, piece), first.steps};
    for (int64_t& step : pieces.steps) step *= piece;
    plan.outer.push_back(pieces);
    plan.last_piece = std::exchange(first.count, piece) % piece;
  }
}

/// The longest row that the host takes, in elements.
int64_t longest_row(const RowPlan& plan) {
  int64_t widest = sizeof(double);
  for (const Side& side : plan.sides) widest = std::max(widest, side.dtype.size());
  return std::max<int64_t>(kLongestRowBytes / widest, 1);
}

/// Makes a loop of the row, or an outer one, from each axis that is not among the entries' `axes`.
/// Returns the row's elements without the loops before the first of its `windows`.
int64_t add_loops(RowPlan& plan, AxisSet axes, AxisSet windows) {
  const Shape& shape = plan.transfer.shape;
  bool is_before_entries = plan.entries >= kEnoughEntries;
  int64_t from_window_on = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    is_before_entries &= !axes[axis];
    if (axes[axis] || shape[axis] == 1) continue;
    is_before_entries &= !windows[axis];
    if (windows[axis] || from_window_on > 1) from_window_on *= shape[axis];
    const RowLoop loop = row_loop(plan, axis);
    append_merged(is_before_entries ? plan.outer : plan.row, loop);
    if (loop.steps[kTarget] == 0) plan.summed *= loop.count;
  }
  return from_window_on;
}

}  // namespace

Array unstored_numbers(const Shape& shape) {
  return {&first_number, DType::Int64, shape, Array::contiguous_strides(shape, DType::Int64),
          Access::ReadOnly};
}

bool RowTransfer::works_in_target() const {
  return reduce == Reduce::None || (includes_self && reduce != Reduce::Mean &&
                                    !is_narrow_float(operands[kTarget].array->dtype()));
}

RowPlan::RowPlan(const RowTransfer& what, bool is_for_host)
    : transfer(what), is_unique(what.is_unique) {
  const Shape& shape = transfer.shape;
  AxisSet axes = entry_axes(transfer);
  const AxisSet windows = is_for_host ? windows_in_row(transfer, axes) : AxisSet();
  axes &= ~windows;
  for (int role = 0; role < kRoles; ++role) {
    if (transfer.operands[role].array) describe(sides[role], transfer.operands[role], shape, axes);
  }
  entries = iterations(sides[kTarget].steps);
  const Aligned target(transfer.operands[kTarget], shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!axes[axis]) continue;
    if (target.window(axis)) window_elements *= shape[axis];
    is_unique &= target.is_table(axis) || target.window(axis) || target.step(axis) != 0;
  }
  const int64_t from_window_on = add_loops(*this, axes, windows);
  if (!is_for_host) return;
  const int64_t most = longest_row(*this);
  cut_row(*this, most);
  rows_overlap = windows.any() && !transfer.is_unique;
  pieces_overlap = rows_overlap && from_window_on > most;
}

bool can_draw_masks(const RowTransfer& transfer) {
  const AxisSet axes = entry_axes(transfer);
  return std::ranges::all_of(transfer.operands, [&](const Selected& operand) {
    const Selection* selection = operand.selection;
    if (selection == nullptr || !selection->has_table() || !selection->lookups[0].is_mask())
      return true;
    return axes.count() == 1 && selection->table_shape().back() > 1;
  });
}

int64_t iterations(const RowLoops& loops) {
  int64_t product = 1;
  for (const RowLoop& loop : loops) product *= loop.count;
  return product;
}

RowLoops without_summed(RowLoops row) {
  while (!row.empty() && row.back().steps[kTarget] == 0) row.pop_back();
  return row;
}

Loops packing(const RowLoops& row, Role role, int64_t size) {
  Loops loops;
  size *= iterations(row);
  for (const RowLoop& loop : row)
    loops.push_back({loop.count, size /= loop.count, loop.steps[role]});
  return loops;
}

}  // namespace slicekit
