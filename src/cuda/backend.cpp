// Chooses the kernels for each plan.
#include "cuda/backend.hpp"

#include "core/gpu_caller.hpp"
#include "cuda/methods.hpp"
#include "cuda/parts.hpp"
#include "cuda/table_call.hpp"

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

/// An element that kernels cannot repeat is written everywhere first.
void prepare_fill(Work& work, const TableOptions& options) {
  if (work.try_fill(options.fill, options.is_fill_on_host)) return;
  const int64_t size = work.operation.dst.size();
  std::optional<Buffer<byte>> element;
  if (options.is_fill_on_host) upload(element.emplace(size).data(), options.fill, size);
  Work filling = work.filling(element ? element->data() : options.fill);
  move(filling);
}

bool is_counted_mask(const TablePlan& plan) { return plan.has_mask() && plan.entries != kUnknown; }

Work work_of(const TablePlan& plan, bool is_order_free) {
  const auto is_cut = [](const Term& term) { return cuts_windows(term.bounds.mode); };
  return {plan, plan.has_windows() && (!is_order_free || std::ranges::any_of(plan.terms, is_cut))};
}

class CurrentGpu final : public Gpu {
 public:
  std::shared_ptr<void> allocate(int64_t bytes, Device::Kind kind) override {
    return kind == Device::Cuda ? allocate_on_device(bytes) : allocate_pinned(bytes);
  }
  std::shared_ptr<void> allocate_lasting(int64_t bytes) override {
    return cuda::allocate_lasting(bytes);
  }
  std::optional<void*> home_stream() override { return cuda::home_stream(); }
  void note_export(const std::shared_ptr<void>& block) override { cuda::note_export(block); }

  bool is_capturing(void* stream) override { return cuda::is_capturing(stream); }
  void order(void* first, void* second) override { order_streams(first, second); }
  void check_can_wait() override { cuda::check_can_wait(); }
  void wait() override { wait_for_stream(); }

  void upload(byte* dst, const byte* src, int64_t bytes) override { cuda::upload(dst, src, bytes); }
  void download(byte* dst, const byte* src, int64_t bytes) override {
    copy_and_wait(dst, src, bytes);
  }
  void run(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b) override {
    cuda::run(plan, out, a, b);
  }
  MaskTotals count_mask(const Array& mask) override { return cuda::count_mask(mask); }

  void run(const Nest& nest) override {
    Work work(nest);
    if (!work.operation.is_move()) return compute(work);
    const std::optional<int> axis = try_widening_to_transpose(work);
    axis ? transpose(work, *axis) : move(work);
  }

  bool run(const TablePlan& plan, const TableOptions& options) override {
    Work work = work_of(plan, options.is_order_free);
    work.includes_self = options.includes_self;
    TableCall call(options);
    if (is_counted_mask(plan)) {
      if (try_compact(work, plan.mask)) return true;
      call.add_mask(work, plan.mask);
      run_in_any_order(work);
      return true;
    }
    if (try_masked_fill(work)) return true;
    if (options.fill != nullptr) prepare_fill(work, options);
    return call.run(work);
  }

  void mark_last_writes(const TablePlan& plan) override {
    Work work = work_of(plan, false);
    TableCall({.check = Check::Done}).mark_last_writes(work);
  }

  bool takes(const RowPlan& plan) override { return cuda::takes(plan); }
  bool run(const RowPlan& plan, const TableOptions& options) override {
    return cuda::run(plan, options);
  }

  void paint(const Array& out, const byte* background) override {
    if (background == nullptr) return clear(out.bytes(), out.size_in_bytes());
    Nest nest(out.bytes(), background, {DType::UInt8, DType::UInt8});
    simplify(nest, {{out.size_in_bytes(), 1, 1}});
    run(nest);
  }

  void overlay(const Nest& nest, const Array& out, const byte* background) override {
    if (Work work(nest); try_overlay(work, out, background)) return;
    paint(out, background);
    run(nest);
  }

  bool are_acceptable(const Array& values, const Bounds& bounds) override {
    Term term(values.bytes(), values.dtype(), bounds, 0);
    term.loops = loops_over(values);
    Work work({&term, 1}, values.size());
    Readback rejected;
    work.rejected = rejected.slot();
    resolve_entries(work, nullptr);
    return rejected.wait() == 0;
  }

  void list_positions(const Array& mask, const MaskTotals& totals, int axis,
                      int64_t* positions) override {
    list_offsets({mask.bytes(), &totals, position_loops(mask, axis)}, 0, positions);
  }

  Description describe(const Nest& nest) override {
    Work work(nest);
    return {try_widening_to_transpose(work) ? "transpose" : name_of_move(work)};
  }

  Description describe(const TablePlan& plan) override {
    Work work = work_of(plan, true);
    if (!is_counted_mask(plan)) return {name_of_move(work)};
    if (try_compact(work, plan.mask, false)) return {"compaction"};
    TableCall({}).add_mask(work, plan.mask, false);
    return {name_of_move(work)};
  }

  Description describe(const RowPlan& /*plan*/) override {
    return {"rows of a part, as they are read"};
  }
};

constinit CurrentGpu current_gpu;

}  // namespace

GpuScope::GpuScope(Device device)
    : streams_(device.is_cuda() ? gpu_caller().enter(device) : nullptr),
      replaced_context_(make_current(device)),
      gpu_(&current_gpu) {}

GpuScope::~GpuScope() { restore_current(replaced_context_); }

}  // namespace slicekit::cuda
