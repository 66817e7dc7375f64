#include "cuda/parts.hpp"

#include <numeric>

#include "core/arithmetic.hpp"
#include "core/reductions.hpp"
#include "cuda/addressing.hpp"
#include "cuda/methods.hpp"
#include "cuda/table_call.hpp"

namespace slicekit::cuda {
namespace {

/// Narrower rows are better computed first: each would need an offset or a key about as large.
constexpr int64_t kNarrowestRow = 16;

bool has_table(const Side& side) { return !side.terms.empty() || side.mask.data != nullptr; }

/// Each element of a window that an edge may cut would need an offset of its own.
bool can_resolve(const Side& side) {
  const auto is_spread = [](const Term& term) { return term.spread.size > 0; };
  return std::ranges::none_of(side.terms, is_spread) &&
         std::ssize(side.terms) + side.steps.size() <= kMostArrays;
}

/// Only the kernels for runs of one target can scale a value, fill one in or forget the old one.
bool needs_runs(const RowPlan& plan) {
  const RowTransfer& transfer = plan.transfer;
  return plan.sides[kScale].is_used || may_drop(plan.sides[kSource].terms) ||
         (!transfer.includes_self && transfer.reduce != Reduce::Mean);
}

bool takes_dots(const RowPlan& plan) {
  const Side& target = plan.sides[kTarget];
  const DType dtype = plan.sides[kSource].dtype;
  return plan.transfer.is_blank && plan.is_unique && !has_table(target) &&
         plan.summed == plan.row.back().count && plan.transfer.value.working == DType::Float32 &&
         plan.sides[kScale].dtype == dtype && has_float_kernels(dtype) &&
         (target.dtype == dtype || target.dtype == DType::Float32);
}

/// Each of the target's windows is `elements` entries. Returns how many of them in a row get the
/// same offset from the terms, which then list only one of those.
int64_t drop_repeats(std::vector<Term>& terms, int64_t elements) {
  for (const Term& term : terms) {
    const bool stays = !term.loops.empty() && term.loops.back().src == 0;
    elements = std::gcd(elements, stays ? term.loops.back().count : 1);
  }
  if (elements == 1) return 1;
  for (Term& term : terms) term.loops.back().count /= elements;
  return elements;
}

Listed listed(TableCall& call, const RowPlan& plan, Role role) {
  const Side& side = plan.sides[role];
  Listed found;
  if (!has_table(side)) return found;
  std::vector<Term> terms = side.terms;
  if (!terms.empty()) found.repeats = drop_repeats(terms, plan.window_elements);
  const int64_t entries = plan.entries / found.repeats;
  found.offsets = terms.empty() ? call.list(side.mask, entries) : call.list(terms, entries);
  found.strides = side.mask.stride_bits();
  for (const Term& term : side.terms) found.strides |= term.stride;
  if (side.fill != nullptr && may_drop(side.terms))
    found.fill = repeated(side.fill, side.dtype.size());
  return found;
}

}  // namespace

bool takes(const RowPlan& plan) {
  const Side& source = plan.sides[kSource];
  const Side& scale = plan.sides[kScale];
  if (plan.sides[kRival].is_used || !std::ranges::all_of(plan.sides, can_resolve)) return false;
  if (plan.summed > 1) return takes_dots(plan);
  const int64_t row = iterations(plan.outer) * iterations(plan.row) * source.dtype.size();
  if (!needs_runs(plan)) return row >= kNarrowestRow || !has_table(source);
  if (scale.is_used &&
      (has_table(scale) || scale.steps.size() > 1 || scale.dtype != plan.transfer.value.working))
    return false;
  return row >= kNarrowestRow && source.dtype.kind() != DType::Kind::Bits;
}

bool run(const RowPlan& plan, const TableOptions& options) {
  const RowTransfer& transfer = plan.transfer;
  const Array& target = *transfer.operands[kTarget].array;
  TableCall call(options);
  if (transfer.is_blank) clear(target.bytes(), target.size_in_bytes());
  const Listed source = listed(call, plan, kSource);
  if (plan.summed > 1) {
    sum_dots(plan, source, listed(call, plan, kScale));
    return call.is_good();
  }
  Work work(plan, source, needs_runs(plan));
  if (const MaskTerm& mask = plan.sides[kTarget].mask; mask.data) call.add_mask(work, mask);
  return call.run(work);
}

}  // namespace slicekit::cuda
