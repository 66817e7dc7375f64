#include "cuda/backend.hpp"

#include "cuda/kernels.hpp"
#include "cuda/runtime.hpp"

namespace slicekit::cuda {
namespace {

class CurrentGpu final : public Gpu {
 public:
  explicit CurrentGpu(int ordinal) : before_(make_current(ordinal)) {}
  ~CurrentGpu() override { restore_current(before_); }

  std::shared_ptr<void> allocate(int64_t bytes, Device::Kind kind) override {
    return kind == Device::Cuda ? allocate_on_device(bytes) : allocate_pinned(bytes);
  }
  void follow(void* stream) override { follow_stream(stream); }
  void wait() override { wait_for_stream(); }

  void upload(byte* dst, const byte* src, int64_t bytes) override { cuda::upload(dst, src, bytes); }
  void download(byte* dst, const byte* src, int64_t bytes) override {
    copy_and_wait(dst, src, bytes);
  }
  void run(const Nest& nest) override { cuda::run(nest); }
  void run(const FlatPlan& plan, byte* out, const byte* a, const byte* b) override {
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

 private:
  int before_;
};

}  // namespace

std::unique_ptr<Gpu> use(Device device) { return std::make_unique<CurrentGpu>(device.ordinal); }

}  // namespace slicekit::cuda
