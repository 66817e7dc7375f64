// Chooses the kernels for each plan, and when to wait for the check of its indices.
#include "cuda/kernels.hpp"

#include "cuda/methods.hpp"

namespace slicekit::cuda {
namespace {

std::optional<int> try_widening_to_transpose(Work& work) {
  if (work.axes.size() < 2 || work.is_constant()) return std::nullopt;
  Work wide = work;
  wide.widen();
  const std::optional<int> axis = transposed_axis(wide);
  if (axis) work = std::move(wide);
  return axis;
}

void run_in_any_order(Work& work) { work.operation.is_move() ? move(work) : compute(work); }

/// What lies between the launch of a kernel that checks the terms and the reading of its verdict.
class Verdict {
 public:
  Verdict(Work& work, Check check) : work_(work), comes_first_(check == Check::First) {
    const auto raises = [](const Term& term) { return term.bounds.mode == Mode::Raise; };
    if (check != Check::Done && std::ranges::any_of(work.terms, raises))
      work.rejected = readback_.emplace().slot();
  }

  bool must_come_first() const { return comes_first_ && work_.rejected != nullptr; }

  /// Waits for the GPU the first time, if there was anything to check.
  bool is_good() {
    return std::exchange(work_.rejected, nullptr) == nullptr || readback_->wait() == 0;
  }

 private:
  Work& work_;
  bool comes_first_;
  std::optional<Readback> readback_;
};

bool run_checked(Work& work, const TableOptions& options) {
  Verdict verdict(work, options.check);
  if (options.is_order_free || suits_atomics(work, options.is_deterministic)) {
    if (verdict.must_come_first()) check_terms(work);
    if (verdict.must_come_first() && !verdict.is_good()) return false;
    options.is_order_free ? run_in_any_order(work) : add_atomically(work);
  } else if (work.operation.reduce == Reduce::None) {
    const std::shared_ptr<void> flags = flag_last_writes(work);
    if (verdict.must_come_first() && !verdict.is_good()) return false;
    run_in_any_order(work);
  } else {
    const OrderedReduction reduction(work);
    if (verdict.must_come_first() && !verdict.is_good()) return false;
    reduction.run(work, options.is_deterministic);
  }
  return verdict.is_good();
}

/// An element that kernels cannot repeat is written everywhere first.
void prepare_fill(Work& work, const TableOptions& options) {
  if (work.try_fill(options.fill, options.is_fill_on_host)) return;
  const int64_t size = work.operation.dst.size();
  std::optional<Buffer<byte>> element;
  if (options.is_fill_on_host) upload(element.emplace(size).data(), options.fill, size);
  Work filling = work.filling(element ? element->data() : options.fill);
  move(filling);
}

/// A counted mask as an index array of offsets, which the result will list.
Buffer<int64_t> use_offsets(Work& work, const TablePlan& plan, bool lists = true) {
  int64_t lowest = 0;
  int64_t span = 1;
  Alignment alignment;
  for (const Loop& loop : plan.mask.loops) {
    lowest += std::min<int64_t>((loop.count - 1) * loop.dst, 0);
    span += std::abs((loop.count - 1) * loop.dst);
    alignment.add(loop.dst);
  }
  // The offsets are listed in multiples of their alignment, so that words can still widen.
  const int64_t unit = alignment.bytes();
  MaskTerm mask = plan.mask;
  for (Loop& loop : mask.loops) loop.dst /= unit;
  Buffer<int64_t> offsets(lists ? plan.entries : 0);
  if (lists) list_offsets(mask, lowest / unit, offsets.data());
  work.terms
      .emplace_back(reinterpret_cast<const byte*>(offsets.data()), DType::Int64,
                    Bounds{0, ceil_div(span, unit), 1, false, Mode::Drop}, unit)
      .loops = {{plan.entries, 0, sizeof(int64_t)}};
  work.reads ? void(work.src += lowest) : void(work.dst += lowest);
  return offsets;
}

/// The work of a counted mask in the words that `compact` would use, if it suits that.
std::optional<Work> as_compaction(const Work& work, const MaskTerm& mask) {
  std::optional<Work> wide = work;
  wide->widen();
  return suits_compaction(*wide, mask) ? wide : std::nullopt;
}

bool is_counted_mask(const TablePlan& plan) { return plan.has_mask() && plan.entries != kUnknown; }

Work work_of(const TablePlan& plan, bool is_order_free) {
  const auto is_cut = [](const Term& term) { return cuts_windows(term.bounds.mode); };
  return {plan, plan.has_windows() && (!is_order_free || std::ranges::any_of(plan.terms, is_cut))};
}

}  // namespace

void run(const Nest& nest) {
  Work work(nest);
  if (!work.operation.is_move()) return compute(work);
  const std::optional<int> axis = try_widening_to_transpose(work);
  axis ? transpose(work, *axis) : move(work);
}

bool run(const TablePlan& plan, const TableOptions& options) {
  Work work = work_of(plan, options.is_order_free);
  if (is_counted_mask(plan)) {
    if (const std::optional<Work> wide = as_compaction(work, plan.mask)) {
      compact(*wide, plan.mask);
      return true;
    }
    const Buffer<int64_t> offsets = use_offsets(work, plan);
    run_in_any_order(work);
    return true;
  }
  if (try_masked_fill(work)) return true;
  if (options.fill != nullptr) prepare_fill(work, options);
  return run_checked(work, options);
}

void paint(const Array& out, const byte* background) {
  if (background == nullptr) return clear(out.bytes(), out.size_in_bytes());
  Nest nest(out.bytes(), background, {DType::UInt8, DType::UInt8});
  simplify(nest, {{out.size_in_bytes(), 1, 1}});
  run(nest);
}

void overlay(const Nest& nest, const Array& out, const byte* background) {
  if (Work work(nest); try_overlay(work, out, background)) return;
  paint(out, background);
  run(nest);
}

bool are_acceptable(const Array& values, const Bounds& bounds) {
  Work work(Nest(nullptr, nullptr, {DType::UInt8, DType::UInt8}));
  work.terms.emplace_back(values.bytes(), values.dtype(), bounds, 0).loops = loops_over(values);
  work.entries = {{values.size(), 0, 0}};
  work.axes = {{work.entries[0], true}};
  Readback rejected;
  work.rejected = rejected.slot();
  check_terms(work);
  return rejected.wait() == 0;
}

void list_positions(const Array& mask, const MaskTotals& totals, int axis, int64_t* positions) {
  list_offsets({mask.bytes(), &totals, position_loops(mask, axis)}, 0, positions);
}

Description describe(const Nest& nest) {
  Work work(nest);
  return {try_widening_to_transpose(work) ? "transpose" : name_of_move(work)};
}

Description describe(const TablePlan& plan) {
  Work work = work_of(plan, true);
  if (!is_counted_mask(plan)) return {name_of_move(work)};
  if (as_compaction(work, plan.mask)) return {"compaction"};
  use_offsets(work, plan, false);
  return {name_of_move(work)};
}

}  // namespace slicekit::cuda
