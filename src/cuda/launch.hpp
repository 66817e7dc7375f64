#pragma once

// All that the kernels know of CUDA. The tests have a second such header, through which the very
// same kernels run on the host.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cub/block/block_scan.cuh>

#include "core/minifloat.hpp"
#include "cuda/runtime.hpp"
#include "cuda/runtime_calls.hpp"
#include "cuda/words.hpp"

#define SLICEKIT_DEVICE __device__ __forceinline__
#define SLICEKIT_OUTLINED __device__ __noinline__ inline
#define SLICEKIT_UNROLLED _Pragma("unroll")
#define SLICEKIT_ROLLED _Pragma("unroll 1")

namespace slicekit::cuda {

/// An address that has been worked out from others would otherwise be taken for one of any memory.
template <class T, class Byte>
SLICEKIT_DEVICE T* in_global_memory(Byte* address) {
  __builtin_assume(__isGlobal(address));
  return reinterpret_cast<T*>(address);
}

template <class T>
SLICEKIT_DEVICE T read(const void* address) {
  return *in_global_memory<const T>(address);
}

template <class T>
SLICEKIT_DEVICE void write(void* address, const T& value) {
  *in_global_memory<T>(address) = value;
}

/// These return the old value. A sum of floats flushes subnormal numbers to zero.
template <class T>
SLICEKIT_DEVICE T atomic_add(void* address, T value) {
  return atomicAdd(in_global_memory<T>(address), value);
}

template <class T>
SLICEKIT_DEVICE Lanes<T, 1> atomic_add(void* address, Lanes<T, 1> value) {
  return {atomic_add(address, value[0])};
}

SLICEKIT_DEVICE Lanes<float, 4> atomic_add(void* address, Lanes<float, 4> value) {
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010
  const float4 old =
      atomicAdd(in_global_memory<float4>(address), {value[0], value[1], value[2], value[3]});
  return {old.x, old.y, old.z, old.w};
#else
  for (int i = 0; i < 4; ++i) value[i] = atomic_add(static_cast<float*>(address) + i, value[i]);
  return value;
#endif
}

template <class T>
SLICEKIT_DEVICE T atomic_max(void* address, T value) {
  return atomicMax(in_global_memory<T>(address), value);
}

template <class T>
SLICEKIT_DEVICE T compare_and_swap(void* address, T expected, T value) {
  return atomicCAS(in_global_memory<T>(address), expected, value);
}

/// The same in a block's shared memory, where subnormal numbers are kept.
template <class T>
SLICEKIT_DEVICE T add_shared(T& target, T value) {
  return atomicAdd(&target, value);
}

/// Bits `shift` to `shift` + 31 of the pair.
SLICEKIT_DEVICE std::uint32_t funnel(std::uint32_t low, std::uint32_t high, int shift) {
  return __funnelshift_r(low, high, shift);
}

SLICEKIT_DEVICE int count_bits(std::uint32_t bits) { return __popc(bits); }
SLICEKIT_DEVICE int lowest_bit(std::uint32_t bits) { return __ffs(bits) - 1; }

/// The hardware's conversions, which differ from the CPU's only in the bits of a NaN.
SLICEKIT_DEVICE float widened(Half value) { return __half2float(__ushort_as_half(value.bits)); }
SLICEKIT_DEVICE void round_into(Half& to, float value) {
  to.bits = __half_as_ushort(__float2half_rn(value));
}
SLICEKIT_DEVICE void round_into(BrainFloat& to, float value) {
  to.bits = __bfloat16_as_ushort(__float2bfloat16_rn(value));
}

/// A block of `kThreads` threads. Code outside `each_thread` must be the same for all of them.
struct Block {
  /// A variable that each thread keeps from one step to the next.
  template <class T>
  struct Local {
    SLICEKIT_DEVICE T& operator[](int /*thread*/) { return value; }
    T value;
  };

  SLICEKIT_DEVICE int64_t number() const { return blockIdx.x; }
  SLICEKIT_DEVICE int64_t count() const { return gridDim.x; }

  /// All threads finish `step(thread)` before any goes on.
  template <class Step>
  SLICEKIT_DEVICE void each_thread(const Step& step) const {
    step(static_cast<int>(threadIdx.x));
    __syncthreads();
  }

  /// Replaces each thread's value with the sum of those before it, and returns the sum of all.
  template <class T>
  SLICEKIT_DEVICE T scan(Local<T>& values) const {
    using Scan = cub::BlockScan<T, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage storage;
    T total;
    Scan(storage).ExclusiveSum(values.value, values.value, total);
    return total;
  }
};

/// A kernel that needs more registers names fewer blocks in `kBlocks`.
template <class Kernel>
constexpr int blocks_on_multiprocessor() {
  if constexpr (requires { Kernel::kBlocks; }) return Kernel::kBlocks;
  return kBlocksOnMultiprocessor;
}

template <class Kernel>
__global__ void __launch_bounds__(kThreads, blocks_on_multiprocessor<Kernel>())
    run_kernel(const __grid_constant__ Kernel kernel) {
  if constexpr (requires { typename Kernel::Shared; }) {
    __shared__ typename Kernel::Shared shared;
    kernel(Block(), shared);
  } else {
    kernel(int64_t{blockIdx.x}, static_cast<int>(threadIdx.x));
  }
}

/// Calls `kernel(block, shared)` for each block if the kernel has a type `Shared`, and otherwise
/// `kernel(block number, thread)` for each thread.
template <class Kernel>
void launch(int64_t blocks, const Kernel& kernel) {
  void* parameter = const_cast<Kernel*>(&kernel);
  check(cudaLaunchKernel(run_kernel<Kernel>, grid_of(blocks), kThreads, &parameter, 0,
                         current_stream()));
}

}  // namespace slicekit::cuda
