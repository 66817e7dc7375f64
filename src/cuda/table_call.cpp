#include "cuda/table_call.hpp"

#include "cuda/methods.hpp"

namespace slicekit::cuda {
namespace {

/// True if no write's target lies below that of the write before it.
bool has_rising_targets(const Work& work) {
  const auto is_window = [](const Axis& axis) { return axis.window != kNoWindow; };
  if (work.reads || work.flags != nullptr || work.terms.size() > 1 ||
      std::ranges::any_of(work.axes, is_window))
    return false;
  if (work.terms.empty()) return true;
  const Term& term = work.terms[0];
  const bool counts_up = term.data == nullptr || term.segments > 0;
  return counts_up && term.segments <= term.bounds.length && term.stride > 0 &&
         term.loops.size() == 1;
}

}  // namespace

void TableCall::add_mask(Work& work, const MaskTerm& mask, bool launches) {
  int64_t lowest = 0;
  int64_t span = 1;
  Alignment alignment;
  alignment.add(mask.stride_bits());
  for (const Loop& loop : mask.loops) {
    lowest += std::min<int64_t>((loop.count - 1) * loop.dst, 0);
    span += std::abs((loop.count - 1) * loop.dst);
  }
  // The offsets are listed in multiples of their alignment, so that words can still widen.
  const int64_t unit = alignment.bytes();
  MaskTerm in_units = mask;
  for (Loop& loop : in_units.loops) loop.dst /= unit;
  const int64_t entries = mask.totals->back();
  int64_t* offsets = scratch(launches ? entries : 0);
  if (launches) list_offsets(in_units, lowest / unit, offsets);
  work.terms
      .emplace_back(reinterpret_cast<const byte*>(offsets), DType::Int64,
                    Bounds{0, ceil_div(span, unit), 1, false, Mode::Drop}, unit)
      .loops = {{entries, 0, sizeof(int64_t)}};
  work.reads ? void(work.src += lowest) : void(work.dst += lowest);
}

const int64_t* TableCall::list(std::span<const Term> terms, int64_t entries) {
  Work work(terms, entries);
  prepare_terms(work);
  int64_t* offsets = scratch(entries);
  resolve_entries(work, offsets);
  return offsets;
}

const int64_t* TableCall::list(const MaskTerm& mask, int64_t entries) {
  int64_t* offsets = scratch(entries);
  list_offsets(mask, 0, offsets);
  return offsets;
}

/// Segments become the index array that they stand for.
void TableCall::prepare_terms(Work& work) {
  const auto raises = [](const Term& term) { return term.bounds.mode == Mode::Raise; };
  if (options_.check != Check::Done && std::ranges::any_of(work.terms, raises))
    work.rejected = (verdict_ ? *verdict_ : verdict_.emplace()).slot();
  for (Term& term : work.terms) {
    if (term.segments == 0) continue;
    int64_t total = 1;
    for (Loop& loop : term.loops) {
      total += (loop.count - 1) * loop.src;
      loop.src *= sizeof(int64_t);
    }
    int64_t* positions = scratch(total);
    list_segments(term, total, positions, work.rejected);
    term.data = reinterpret_cast<const byte*>(positions);
    term.segments = 0;
  }
}

void TableCall::mark_last_writes(Work& work) {
  prepare_terms(work);
  const std::shared_ptr<void> flags = flag_last_writes(work);
  // The flags follow the order of the writes, which need not be that of the source's axes.
  Loops loops;
  for (const Axis& axis : work.axes) {
    int64_t stride = axis.flag * axis.loop.count;
    for (const Step step : work.steps({&axis, 1}, &Loop::src)) {
      stride /= step.count;
      if (step.stride != 0) loops.push_back({step.count, step.stride, stride});
    }
  }
  Nest nest(const_cast<byte*>(work.src), work.flags, work.operation);
  simplify(nest, loops);
  Work copy(nest);
  move(copy);
}

bool TableCall::is_good() {
  if (!is_good_) is_good_ = !verdict_ || verdict_->wait() == 0;
  return *is_good_;
}

/// For work whose terms some kernel has been through.
bool TableCall::may_write(Work& work) {
  if (options_.check != Check::First) return true;
  work.rejected = nullptr;
  return is_good();
}

bool TableCall::run(Work& work) {
  const bool is_sorted = has_rising_targets(work);
  prepare_terms(work);
  const bool is_any_order = options_.is_order_free && !work.needs_runs;
  const bool adds_atomically =
      !work.needs_runs && !is_sorted && suits_atomics(work, options_.is_deterministic);
  if (is_any_order || adds_atomically) {
    if (options_.check == Check::First && work.rejected != nullptr) resolve_entries(work, nullptr);
    if (!may_write(work)) return false;
    is_any_order ? run_in_any_order(work) : add_atomically(work);
  } else if (work.operation.reduce == Reduce::None && !work.needs_runs) {
    const std::shared_ptr<void> flags = flag_last_writes(work);
    if (!may_write(work)) return false;
    run_in_any_order(work);
  } else {
    sort_writes(work, is_sorted, [&](SortedKeys sorted) {
      if (!may_write(work)) return false;
      reduce_in_order(work, sorted, options_.is_deterministic);
      return true;
    });
  }
  return is_good();
}

}  // namespace slicekit::cuda
