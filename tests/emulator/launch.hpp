#pragma once

// Runs the CUDA kernels on the host, in place of cuda/launch.hpp.
#include <algorithm>
#include <cstring>

#include "cuda/runtime.hpp"

#define SLICEKIT_KERNEL_CODE

namespace slicekit::cuda {

inline constexpr int kThreads = 256;

/// The emulated GPU's memory faults on any access, except while one of these lives.
class OnDevice {
 public:
  OnDevice();
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice();
};

/// How often the host has waited for the emulated GPU.
int64_t emulated_waits();

template <class T>
void atomic_add(T* target, T value) {
  *target += value;
}

/// Backwards, so that a kernel which counts on the order of its items fails.
template <class Kernel>
void for_each_item(int64_t count, const Kernel& kernel) {
  const OnDevice scope;
  while (count > 0) kernel(--count);
}

template <class Kernel>
void for_each_block(int64_t count, const Kernel& kernel) {
  const OnDevice scope;
  typename Kernel::Shared shared;
  while (count-- > 0) {
    std::memset(&shared, 0x5a, sizeof(shared));
    for (int step = 0; step < Kernel::kPhases * kThreads; ++step)
      kernel(step / kThreads, count, kThreads - 1 - step % kThreads, shared);
  }
}

template <class Test>
void count_items(int64_t count, const Test& test, int64_t* total) {
  const OnDevice scope;
  for (*total = 0; count > 0;) *total += test(--count);
}

template <class Test, class Value>
void select_items(int64_t count, const Test& test, const Value& value, int64_t* selected) {
  const OnDevice scope;
  for (int64_t item = 0; item < count; ++item) {
    if (test(item) != 0) *selected++ = value(item);
  }
}

}  // namespace slicekit::cuda
