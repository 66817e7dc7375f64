#include "plan/plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/layout.hpp"

namespace slicekit {
namespace {

int64_t dense_stride(const Transfer& transfer, int axis) {
  return broadcast_stride(transfer.dense, axis, transfer.selection.shape.size());
}

/// The loop for one axis of the result.
[[gnu::always_inline]] inline Loop loop_of(const Transfer& transfer, int axis) {
  const int64_t count = transfer.selection.shape[axis];
  const int64_t indexed = stride_of(transfer.indexed.strides(), transfer.selection.walks[axis]);
  const int64_t dense = dense_stride(transfer, axis);
  if (transfer.direction == Direction::Read) return {count, dense, indexed};
  return {count, indexed, dense};
}

/// The transfer's first element, with no loops around it yet.
[[gnu::always_inline]] inline Nest first_element(const Transfer& transfer) {
  const Array& indexed = transfer.indexed;
  const Array& dense = transfer.dense;
  byte* origin = indexed.bytes() + origin_offset(indexed.strides(), transfer.selection);
  if (transfer.direction == Direction::Read) {
    return {dense.bytes(), origin, {dense.dtype(), indexed.dtype()}};
  }
  return {origin,
          dense.bytes(),
          {indexed.dtype(), dense.dtype(), transfer.reduce},
          dense.device().is_host()};
}

void add_term(TablePlan& plan, const Transfer& transfer, const Lookup& lookup) {
  Term& term = plan.terms.emplace_back(lookup, transfer.indexed.strides());
  const std::span<const int64_t> table = transfer.selection.table_shape();
  const auto rank = static_cast<int>(table.size());
  for (int axis = 0; axis < rank; ++axis)
    append_merged(term.loops, {table[axis], 0, term_step(lookup, axis, rank)});
}

/// The plan's entries and terms so far are those of the axes before it. It joins the walk just
/// before it, if that one's steps go on from its own.
void add_walk(TablePlan& plan, const Transfer& transfer, int walked) {
  const Selection& selection = transfer.selection;
  const Walk walk = selection.walks[walked];
  const int64_t stride = stride_of(transfer.indexed.strides(), walk);
  int64_t before = plan.entries;
  int64_t count = selection.shape[walked];
  int64_t after = 1;
  for (int axis = walked + 1; axis < selection.table_end; ++axis) after *= selection.shape[axis];
  if (!plan.terms.empty() && plan.terms.back().stride == count * stride &&
      plan.terms.back().loops.back().count == count * after) {
    before /= plan.terms.back().bounds.length;
    count *= plan.terms.back().bounds.length;
    plan.terms.pop_back();
  }
  Term& term = plan.terms.emplace_back(nullptr, DType::Int64,
                                       Bounds{walk.axis, count, 1, false, Mode::Clip}, stride);
  for (const Loop& loop : {Loop{before, 0, 0}, Loop{count, 0, 1}, Loop{after, 0, 0}})
    append_merged(term.loops, loop);
}

/// When every entry gets the same value, the mask may be read in the order of the target's memory.
/// That is worse only if it breaks up a mask that was contiguous.
void reorder_mask(TablePlan& plan) {
  Loops& loops = plan.mask.loops;
  if (loops.size() < 2) return;
  Loops ordered = loops;
  const Offsets first = order_and_merge(ordered);
  if (loops.back().src == 1 && ordered.back().src != 1) return;
  loops = ordered;
  plan.uncut.dst += first.dst;
  plan.mask.data += first.src;
}

/// The largest stride, on each side, among the axes that the table moves along.
Offsets table_reach(const TablePlan& plan) {
  int64_t indexed = 0;
  int64_t dense = 0;
  for (const Term& term : plan.terms) indexed = std::max(indexed, std::abs(term.stride));
  for (const Loop& loop : plan.mask.loops) indexed = std::max(indexed, std::abs(loop.dst));
  for (const Loop& loop : plan.dense_entries) dense = std::max(dense, std::abs(loop.src));
  return plan.oriented(indexed, dense);
}

/// Loops with longer strides than the table's go around it. A window's stays inside, because
/// overlapping windows must be written in the order of their entries.
void place_loops(TablePlan& plan, const Transfer& transfer) {
  const Selection& selection = transfer.selection;
  const Offsets reach = table_reach(plan);
  const bool moves = !plan.has_mask() || !plan.mask.loops.empty();
  for (int axis = 0; axis < selection.shape.size(); ++axis) {
    const int source = selection.walks[axis].axis;
    if (source == kNoAxis || selection.is_in_table(axis)) continue;
    const Loop loop = loop_of(transfer, axis);
    Term* window =
        std::ranges::find(plan.terms, source, [](auto& term) { return term.bounds.axis; });
    const bool is_far = moves && std::abs(loop.dst) > reach.dst &&
                        (std::abs(loop.src) > reach.src || loop.src == 0);
    if (window != plan.terms.end()) {
      window->window_loop = plan.uncut.loops.size();
      window->window_step = selection.walks[axis].step;
    }
    if (is_far && window == plan.terms.end()) {
      append_merged(plan.outer, loop);
    } else {
      plan.uncut.loops.push_back(loop);
    }
  }
}

/// Completes a plan whose loops have their places.
void simplify_loops(TablePlan& plan) {
  plan.uncut.shift(order_and_merge(plan.outer));
  plan.block.dst = plan.uncut.dst;
  plan.block.src = plan.uncut.src;
  simplify(plan.block, plan.uncut.loops);
}

}  // namespace

int64_t origin_offset(const Strides& strides, const Selection& selection) {
  int64_t offset = 0;
  for (int axis = 0; axis < strides.size(); ++axis)
    offset += selection.origin[axis] * strides[axis];
  return offset;
}

Term::Term(const Lookup& lookup, const Strides& strides)
    : Term(lookup.array->bytes(), lookup.array->dtype(), lookup.bounds,
           strides[lookup.bounds.axis]) {
  if (lookup.is_segments) segments = lookup.array->size() - 1;
}

int64_t term_step(const Lookup& lookup, int axis, int rank) {
  if (lookup.is_segments) return axis == rank - 1 && lookup.totals[0] > 1;
  const int aligned = axis + lookup.axes_after;
  return aligned < rank ? broadcast_stride(*lookup.array, aligned, rank) : 0;
}

void MaskTerm::assign(const Lookup& lookup, const Strides& strides) {
  data = lookup.array->bytes();
  totals = &lookup.totals;
  for (int axis = 0; axis < lookup.array->rank(); ++axis) {
    append_merged(loops, {lookup.array->shape()[axis], strides[lookup.bounds.axis + axis],
                          lookup.array->strides()[axis]});
  }
}

TablePlan::TablePlan(const Transfer& transfer)
    : direction(transfer.direction), uncut(first_element(transfer)), block(uncut) {
  const Selection& selection = transfer.selection;
  for (int axis = selection.table_begin; axis < selection.table_end; ++axis) {
    if (selection.walks[axis].axis != kNoAxis && selection.shape[axis] > 1) {
      add_walk(*this, transfer, axis);
      if (groups == entries) groups *= selection.shape[axis];
    }
    entries *= selection.shape[axis];
    append_merged(dense_entries, {selection.shape[axis], 0, dense_stride(transfer, axis)});
  }
  for (const Lookup& lookup : selection.lookups) {
    if (lookup.is_mask()) {
      mask.assign(lookup, transfer.indexed.strides());
    } else {
      add_term(*this, transfer, lookup);
    }
  }
  if (entries == kUnknown) reorder_mask(*this);
  place_loops(*this, transfer);
  simplify_loops(*this);
}

void TablePlan::hoist(const Loops& far, const Loops& near) {
  outer.append(far.begin(), far.end());
  uncut.loops = near;
  block = uncut;
  simplify_loops(*this);
}

int64_t TablePlan::elements_of_window() const {
  int64_t elements = 1;
  for (const Term& term : terms) elements *= term.bounds.size;
  return elements;
}

bool TablePlan::has_windows() const {
  return std::ranges::any_of(terms, [](const Term& term) { return term.bounds.is_window; });
}

Nest plan_strided(const Transfer& transfer) {
  Nest nest = first_element(transfer);
  for (int axis = 0; axis < transfer.selection.shape.size(); ++axis) {
    append_merged(nest.loops, loop_of(transfer, axis));
  }
  simplify(nest);
  return nest;
}

Nest plan_copy(const Array& dst, const Array& src, Reduce reduce) {
  Nest nest(dst.bytes(), src.bytes(), {dst.dtype(), src.dtype(), reduce}, src.device().is_host());
  for (int axis = 0; axis < dst.rank(); ++axis) {
    append_merged(nest.loops, {dst.shape()[axis], dst.strides()[axis],
                               broadcast_stride(src, axis, dst.rank())});
  }
  simplify(nest);
  return nest;
}

Array view_of(const Array& array, const Selection& selection) {
  Strides strides;
  for (const Walk& walk : selection.walks) strides.push_back(stride_of(array.strides(), walk));
  const int64_t offset = array.size() == 0 ? 0 : origin_offset(array.strides(), selection);
  return array.with_layout(offset, selection.shape, strides);
}

double pages_touched(const Strides& strides, const Selection& selection, int64_t page) {
  double places = 1;
  double bytes_at_each = 0;
  for (int axis = 0; axis < selection.shape.size(); ++axis) {
    if (selection.shape[axis] == kUnknown) return std::numeric_limits<double>::infinity();
    const auto count = static_cast<double>(selection.shape[axis]);
    const int64_t stride = std::abs(stride_of(strides, selection.walks[axis]));
    if (stride == 0 || stride >= page || selection.is_in_table(axis)) {
      places *= count;
    } else {
      bytes_at_each += count * static_cast<double>(stride);
    }
  }
  return places * (1 + bytes_at_each / static_cast<double>(page));
}

}  // namespace slicekit
