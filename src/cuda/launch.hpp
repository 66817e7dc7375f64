#pragma once

// Kernels are objects that do one item, or one thread's part of one phase of a block. They know
// nothing of CUDA, so the tests run the very same code on the host, through another such header.
#include <cuda_runtime.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>

#include "cuda/runtime.hpp"
#include "slicekit/device.hpp"

#define SLICEKIT_KERNEL_CODE __host__ __device__

namespace slicekit::cuda {

inline constexpr int kThreads = 256;

void check(cudaError_t status);

inline cudaStream_t stream() { return static_cast<cudaStream_t>(StreamScope::current()); }

template <class T>
SLICEKIT_KERNEL_CODE void atomic_add([[maybe_unused]] T* target, [[maybe_unused]] T value) {
#ifdef __CUDA_ARCH__
  atomicAdd(target, value);
#endif
}

template <class Kernel>
__global__ void __launch_bounds__(kThreads)
    run_items(int64_t count, const __grid_constant__ Kernel kernel) {
  const int64_t step = int64_t{gridDim.x} * kThreads;
  for (int64_t item = int64_t{blockIdx.x} * kThreads + threadIdx.x; item < count; item += step)
    kernel(item);
}

template <class Kernel>
__global__ void __launch_bounds__(kThreads)
    run_blocks(int64_t count, const __grid_constant__ Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
  for (int64_t block = blockIdx.x; block < count; block += gridDim.x) {
#pragma unroll
    for (int phase = 0; phase < Kernel::kPhases; ++phase) {
      kernel(phase, block, static_cast<int>(threadIdx.x), shared);
      __syncthreads();
    }
  }
}

inline unsigned grid_for(int64_t blocks) {
  return static_cast<unsigned>(std::min<int64_t>(blocks, 1 << 20));
}

/// Calls `kernel(item)` for each item, in no order.
template <class Kernel>
void for_each_item(int64_t count, const Kernel& kernel) {
  if (count == 0) return;
  run_items<<<grid_for(ceil_div(count, kThreads)), kThreads, 0, stream()>>>(count, kernel);
  check(cudaGetLastError());
}

/// Calls `kernel(phase, block, thread, shared)`. A block's threads all finish a phase before the
/// next.
template <class Kernel>
void for_each_block(int64_t count, const Kernel& kernel) {
  run_blocks<<<grid_for(count), kThreads, 0, stream()>>>(count, kernel);
  check(cudaGetLastError());
}

/// CUB's algorithms are called twice: first to ask how much scratch memory they want.
template <class Algorithm>
void with_scratch(const Algorithm& algorithm) {
  size_t bytes = 0;
  check(algorithm(nullptr, bytes));
  check(algorithm(allocate_on_device(static_cast<int64_t>(bytes)).get(), bytes));
}

/// Stores how many items have `test(item)` equal to one, and not zero.
template <class Test>
void count_items(int64_t count, const Test& test, int64_t* total) {
  const auto results = thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), test);
  with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, results, total, count, stream());
  });
}

/// Stores `value(item)` for each of those items, in order.
template <class Test, class Value>
void select_items(int64_t count, const Test& test, const Value& value, int64_t* selected) {
  const thrust::counting_iterator<int64_t> items(0);
  const Buffer<int64_t> total(1);
  with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceSelect::Flagged(scratch, bytes, thrust::make_transform_iterator(items, value),
                                      thrust::make_transform_iterator(items, test), selected,
                                      total.data(), count, stream());
  });
}

}  // namespace slicekit::cuda
