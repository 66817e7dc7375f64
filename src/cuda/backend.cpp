#include "cuda/backend.hpp"

#include "core/gpu_caller.hpp"
#include "cuda/kernels.hpp"
#include "cuda/runtime.hpp"

namespace slicekit::cuda {
namespace {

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
  void run(const Nest& nest) override { cuda::run(nest); }
  void run(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b) override {
    cuda::run(plan, out, a, b);
  }
  bool run(const TablePlan& plan, const TableOptions& options) override {
    return cuda::run(plan, options);
  }
  void paint(const Array& out, const byte* background) override { cuda::paint(out, background); }
  void overlay(const Nest& nest, const Array& out, const byte* background) override {
    cuda::overlay(nest, out, background);
  }
  MaskTotals count_mask(const Array& mask) override { return cuda::count_mask(mask); }
  bool are_acceptable(const Array& values, const Bounds& bounds) override {
    return cuda::are_acceptable(values, bounds);
  }
  void list_positions(const Array& mask, const MaskTotals& totals, int axis,
                      int64_t* positions) override {
    cuda::list_positions(mask, totals, axis, positions);
  }
  Description describe(const Nest& nest) override { return cuda::describe(nest); }
  Description describe(const TablePlan& plan) override { return cuda::describe(plan); }
};

constinit CurrentGpu current_gpu;

}  // namespace

GpuScope::GpuScope(Device device)
    : streams_(device.is_cuda() ? gpu_caller().enter(device) : nullptr),
      replaced_context_(make_current(device)),
      gpu_(&current_gpu) {}

GpuScope::~GpuScope() { restore_current(replaced_context_); }

}  // namespace slicekit::cuda
