#pragma once

#include "core/basics.hpp"

// The emulated GPU, as its kernels and the tests see it.
namespace slicekit::cuda::emulator {

/// One kernel on the current stream. Only one runs at a time.
class Launch {
 public:
  Launch();
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();
};

/// The host's address of `bytes` that a kernel reads or writes, in the GPU's memory or in pinned
/// memory. Only for use while a `Launch` lives.
byte* locate(const void* address, int64_t bytes, bool is_write);

/// Since the process began. Clearing memory counts as a launch.
struct Counts {
  int64_t launches = 0;
  int64_t allocations = 0;
  int64_t waits = 0;
  int64_t bytes = 0;  ///< In all the allocations.
};

Counts counts();

}  // namespace slicekit::cuda::emulator
