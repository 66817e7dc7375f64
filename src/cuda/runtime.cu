#include <cub/device/device_radix_sort.cuh>

#include "core/text.hpp"
#include "cuda/launch.hpp"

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

std::shared_ptr<void> allocate_on_device(int64_t bytes) {
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, std::max<int64_t>(bytes, 1), stream()));
  int owner = 0;
  cudaGetDevice(&owner);
  // The default stream means the current GPU's, so the owner is made current for the free.
  return {memory, [queue = stream(), owner](void* block) {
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

void clear(void* dst, int64_t bytes) { check(cudaMemsetAsync(dst, 0, bytes, stream())); }

void copy_and_wait(void* dst, const void* src, int64_t bytes) {
  check(cudaMemcpyAsync(dst, src, bytes, cudaMemcpyDefault, stream()));
  wait_for_stream();
}

void follow_stream(void* other) {
  if (other == stream()) return;
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  const std::shared_ptr<CUevent_st> owner(event, cudaEventDestroy);
  check(cudaEventRecord(event, static_cast<cudaStream_t>(other)));
  check(cudaStreamWaitEvent(stream(), event));
}

void wait_for_stream() { check(cudaStreamSynchronize(stream())); }

void sort_pairs(const int64_t* keys, const int64_t* values, int64_t count, int64_t* sorted_keys,
                int64_t* sorted_values) {
  with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                           count, 0, 64, stream());
  });
}

}  // namespace slicekit::cuda
