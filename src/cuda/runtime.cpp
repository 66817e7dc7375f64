#include "cuda/runtime.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "core/caches.hpp"
#include "core/text.hpp"
#include "slicekit/device.hpp"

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

cudaStream_t current_stream() { return static_cast<cudaStream_t>(StreamScope::current()); }

/// While it lives, this thread may make calls that a graph's capture would otherwise forbid.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// What is set up once for each GPU, and never destroyed.
struct Resources {
  cudaMemPool_t pool = nullptr;
  int multiprocessors = 0;
};

std::array<std::atomic<const Resources*>, 256> resources_of_gpus;

void keep_up_to_limit(cudaMemPool_t pool) {
  auto limit = static_cast<std::uint64_t>(cache_limit());
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &limit));
}

void trim_pools(int64_t kept_bytes) {
  const RelaxedCapture relaxed;
  for (const Resources* gpu : resources_of_gpus) {
    if (gpu == nullptr) continue;
    keep_up_to_limit(gpu->pool);
    check(cudaMemPoolTrimTo(gpu->pool, kept_bytes));
  }
}

Resources set_up(int ordinal) {
  const RelaxedCapture relaxed;
  Resources gpu;
  check(cudaDeviceGetAttribute(&gpu.multiprocessors, cudaDevAttrMultiProcessorCount, ordinal));
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = ordinal;
  check(cudaMemPoolCreate(&gpu.pool, &properties));
  keep_up_to_limit(gpu.pool);
  trim_with_block_cache(trim_pools);
  return gpu;
}

const Resources& resources() {
  int ordinal = 0;
  check(cudaGetDevice(&ordinal));
  std::atomic<const Resources*>& known = resources_of_gpus[ordinal];
  if (const Resources* gpu = known) return *gpu;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (known == nullptr) known = new Resources(set_up(ordinal));
  return *known;
}

void refuse_under_capture() {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(current_stream(), &status));
  if (status == cudaStreamCaptureStatusNone) return;
  fail<RuntimeError>(
      "this call must wait for the GPU, which it cannot do while a CUDA graph is being captured. "
      "It waits to check index arrays under mode=\"raise\", to count a mask, or to copy to or from "
      "the host; pass mode=\"clip\", \"wrap\" or \"drop\", and keep the operands on the GPU");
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

int make_current(int ordinal) {
  int before = 0;
  check(cudaGetDevice(&before));
  if (before != ordinal) check(cudaSetDevice(ordinal));
  return before;
}

void restore_current(int ordinal) {
  int current = ordinal;
  cudaGetDevice(&current);
  if (current != ordinal) cudaSetDevice(ordinal);
}

int multiprocessors() { return resources().multiprocessors; }

std::shared_ptr<void> allocate_on_device(int64_t bytes) {
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, std::max<int64_t>(bytes, 1), resources().pool,
                                current_stream()));
  int owner = 0;
  cudaGetDevice(&owner);
  // The default stream means the current GPU's, so the owner is made current for the free.
  return {memory, [queue = current_stream(), owner](void* block) {
            int current = owner;
            cudaGetDevice(&current);
            restore_current(owner);
            cudaFreeAsync(block, queue);
            restore_current(current);
          }};
}

std::shared_ptr<void> allocate_pinned(int64_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, std::max<int64_t>(bytes, 1)));
  return {memory, cudaFreeHost};
}

void clear(void* dst, int64_t bytes) { check(cudaMemsetAsync(dst, 0, bytes, current_stream())); }

void copy_and_wait(void* dst, const void* src, int64_t bytes) {
  refuse_under_capture();
  check(cudaMemcpyAsync(dst, src, bytes, cudaMemcpyDefault, current_stream()));
  check(cudaStreamSynchronize(current_stream()));
}

void follow_stream(void* other) {
  if (other == current_stream()) return;
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  const std::shared_ptr<CUevent_st> owner(event, cudaEventDestroy);
  check(cudaEventRecord(event, static_cast<cudaStream_t>(other)));
  check(cudaStreamWaitEvent(current_stream(), event, 0));
}

void wait_for_stream() {
  refuse_under_capture();
  check(cudaStreamSynchronize(current_stream()));
}

Readback::Readback() {
  refuse_under_capture();
  slot_ = FreeSlots::instance().take();
  *slot_ = 0;
}

Readback::~Readback() {
  // After an exception a kernel may still be about to write the slot.
  if (!has_waited_ && cudaStreamSynchronize(current_stream()) != cudaSuccess) cudaGetLastError();
  FreeSlots::instance().put(slot_);
}

int64_t Readback::wait() {
  has_waited_ = true;
  check(cudaStreamSynchronize(current_stream()));
  return *slot_;
}

}  // namespace slicekit::cuda
