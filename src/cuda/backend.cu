#include "cuda/backend.hpp"

#include <cstring>

#include "cuda/flat.hpp"
#include "cuda/lookups.hpp"
#include "cuda/strided.hpp"

namespace slicekit::cuda {
namespace {

/// A few bytes travel as a kernel's parameter, which neither waits nor spoils a graph's capture.
struct WriteBytes {
  static constexpr int64_t kMost = KiB;

  SLICEKIT_KERNEL_CODE void operator()(int64_t item) const { dst[item] = bytes[item]; }

  byte* dst;
  byte bytes[kMost];
};

struct IsRejected {
  SLICEKIT_KERNEL_CODE int64_t operator()(int64_t entry) const {
    const int64_t value = values.at_entry(entry);
    return value < values.bounds.lowest_value() || value > values.bounds.last_start();
  }

  IndexValues values;
};

template <class Test>
int64_t count_and_wait(int64_t count, const Test& test) {
  const Buffer<int64_t> total(1);
  count_items(count, test, total.data());
  int64_t found = 0;
  copy_and_wait(&found, total.data(), sizeof(found));
  return found;
}

class CurrentGpu final : public Gpu {
 public:
  explicit CurrentGpu(int ordinal) : before_(make_current(ordinal)) {}
  ~CurrentGpu() override { restore_current(before_); }

  std::shared_ptr<void> allocate(int64_t bytes, Device::Kind kind) override {
    return kind == Device::Cuda ? allocate_on_device(bytes) : allocate_pinned(bytes);
  }

  void upload(byte* dst, const byte* src, int64_t bytes) override {
    if (bytes > WriteBytes::kMost) return copy_and_wait(dst, src, bytes);
    WriteBytes kernel{dst, {}};
    std::memcpy(kernel.bytes, src, bytes);
    for_each_item(bytes, kernel);
  }

  void download(byte* dst, const byte* src, int64_t bytes) override {
    copy_and_wait(dst, src, bytes);
  }

  void run(const Nest& nest) override { run_nest(nest); }
  bool run(const TablePlan& plan, const TableOptions& options) override {
    run_table(plan, options);
    return false;
  }
  void run(const FlatPlan& plan, byte* out, const byte* a, const byte* b) override {
    run_flat(plan, out, a, b);
  }

  void paint(const Array& out, const byte* background) override {
    if (background == nullptr) return clear(out.bytes(), out.size_in_bytes());
    Nest nest(out.bytes(), background, {DType::UInt8, DType::UInt8});
    simplify(nest, {{out.size_in_bytes(), 1, 1}});
    run_nest(nest);
  }

  void overlay(const Nest& nest, const Array& out, const byte* background) override {
    paint(out, background);
    run_nest(nest);
  }

  MaskTotals count_mask(const Array& mask) override {
    if (mask.size() == 0) return {0};
    return {count_and_wait(mask.size(), MaskValues{mask.bytes(), Digits(loops_over(mask))})};
  }

  bool are_acceptable(const Array& values, const Bounds& bounds) override {
    return count_and_wait(values.size(), IsRejected{{values.bytes(), values.dtype(), bounds,
                                                     Digits(loops_over(values))}}) == 0;
  }

  void list_positions(const Array& mask, const MaskTotals& /*totals*/, int axis,
                      int64_t* positions) override {
    const Digits digits(position_loops(mask, axis));
    select_items(mask.size(), MaskValues{mask.bytes(), digits}, MaskOffsets{digits}, positions);
  }

  Description describe(const Nest& /*nest*/) override { return {"strided copy"}; }
  Description describe(const TablePlan& /*plan*/) override { return {"gather"}; }

  void follow(void* stream) override { follow_stream(stream); }
  void wait() override { wait_for_stream(); }

 private:
  int before_;
};

}  // namespace

std::unique_ptr<Gpu> use(Device device) { return std::make_unique<CurrentGpu>(device.ordinal); }

}  // namespace slicekit::cuda
