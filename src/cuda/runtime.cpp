#include "cuda/runtime.hpp"

#include <vector>

#include "core/gpu_caller.hpp"
#include "core/text.hpp"
#include "cuda/runtime_calls.hpp"
#include "cuda/runtime_driver.hpp"

namespace slicekit::cuda {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the caller's next launch would report it again.
  if (status == cudaErrorMemoryAllocation)
    fail<MemoryError>("out of memory on the GPU, or of pinned memory");
  if (status == cudaErrorInsufficientDriver) {
    fail<RuntimeError>("cannot use CUDA: there is no NVIDIA driver, or it is too old for CUDA ",
                       CUDART_VERSION / 1000);
  }
  fail<RuntimeError>("CUDA failed: ", cudaGetErrorString(status));
}

namespace {

struct Facts {
  /// The runtime's call comes first, because it starts the driver and rejects a bad ordinal.
  explicit Facts(int ordinal) {
    const RelaxedCapture relaxed;
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, ordinal));
    context = driver::primary_context(ordinal);
  }

  int multiprocessors = 0;
  void* context = nullptr;
};

constinit PerGpu<Facts> facts;

/// Another stream may be being captured, and a plain wait for this one would spoil that.
cudaError_t synchronize() {
  const RelaxedCapture relaxed;
  cudaError_t status = cudaSuccess;
  gpu_caller().block([&] { status = cudaStreamSynchronize(current_stream()); });
  return status;
}

/// While a blocking stream is being captured, any use of the default stream spoils that capture.
enum class Capture : std::uint8_t { None, Active, OfBlockingStream };

Capture capture_of(void* stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaError_t error = cudaStreamIsCapturing(static_cast<cudaStream_t>(stream), &status);
  ignore(error);
  if (error == cudaErrorStreamCaptureImplicit) return Capture::OfBlockingStream;
  return error == cudaSuccess && status != cudaStreamCaptureStatusNone ? Capture::Active
                                                                       : Capture::None;
}

/// The words of pinned memory that no `Readback` is using. Every GPU can write them.
class FreeSlots {
 public:
  static FreeSlots& instance() {
    static auto* const slots = new FreeSlots;
    return *slots;
  }

  int64_t* take() {
    const std::scoped_lock lock(mutex_);
    if (slots_.empty()) add_page();
    int64_t* slot = slots_.back();
    slots_.pop_back();
    return slot;
  }

  void put(int64_t* slot) {
    const std::scoped_lock lock(mutex_);
    slots_.push_back(slot);
  }

 private:
  void add_page() {
    constexpr int64_t kPage = 4 * KiB;
    const RelaxedCapture relaxed;
    void* page = nullptr;
    check(cudaHostAlloc(&page, kPage, cudaHostAllocMapped | cudaHostAllocPortable));
    for (int64_t offset = 0; offset < kPage; offset += kCacheLine)
      slots_.push_back(reinterpret_cast<int64_t*>(static_cast<byte*>(page) + offset));
  }

  std::mutex mutex_;
  std::vector<int64_t*> slots_;
};

}  // namespace

std::optional<void*> make_current(Device device) {
  // This also starts the driver. It makes no context, and says 0 if the thread has none.
  const int ordinal = current_ordinal();
  void* before = driver::current_context();
  if (before != nullptr && (!device.is_cuda() || ordinal == device.ordinal)) return std::nullopt;
  driver::set_current_context(facts[device.is_cuda() ? device.ordinal : ordinal].context);
  return before;
}

void restore_current(std::optional<void*> replaced) noexcept {
  if (replaced) driver::set_current_context(*replaced);
}

int multiprocessors() { return facts[current_ordinal()].multiprocessors; }

void clear(void* dst, int64_t bytes) { check(cudaMemsetAsync(dst, 0, bytes, current_stream())); }

bool is_capturing(void* stream) { return capture_of(stream) == Capture::Active; }

void order_streams(void* first, void* second) {
  if (first == second || capture_of(first) != capture_of(second)) return;
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  cudaError_t status = cudaEventRecord(event, static_cast<cudaStream_t>(first));
  if (status == cudaSuccess)
    status = cudaStreamWaitEvent(static_cast<cudaStream_t>(second), event, 0);
  ignore(cudaEventDestroy(event));
  check(status);
}

void check_can_wait() {
  if (capture_of(current_stream()) == Capture::None) return;
  fail<RuntimeError>(
      "this call must wait for the GPU, which it cannot do while a CUDA graph is being captured. "
      "It waits to check index arrays under mode=\"raise\", to count a mask, to copy to or from "
      "the host, and for arrays of a library with no current stream, such as JAX; pass "
      "mode=\"clip\", \"wrap\" or \"drop\", and keep the operands on the GPU");
}

void copy_and_wait(void* dst, const void* src, int64_t bytes) {
  check_can_wait();
  const RelaxedCapture relaxed;
  gpu_caller().block([&] {
    check(cudaMemcpyAsync(dst, src, bytes, cudaMemcpyDefault, current_stream()));
    check(cudaStreamSynchronize(current_stream()));
  });
}

void wait_for_stream() {
  check_can_wait();
  check(synchronize());
}

Readback::Readback() {
  check_can_wait();
  slot_ = FreeSlots::instance().take();
  *slot_ = 0;
}

Readback::~Readback() {
  // After an exception a kernel may still be about to write the slot.
  if (!has_waited_) ignore(synchronize());
  FreeSlots::instance().put(slot_);
}

int64_t Readback::wait() {
  has_waited_ = true;
  check(synchronize());
  return *slot_;
}

}  // namespace slicekit::cuda
