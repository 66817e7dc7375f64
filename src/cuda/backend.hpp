#pragma once

#include "plan/backend.hpp"

namespace slicekit::cuda {

/// One GPU: a back end that also has memory of its own, and streams.
class Gpu : public Backend {
 public:
  virtual ~Gpu() = default;

  /// On the GPU, or pinned.
  virtual std::shared_ptr<void> allocate(int64_t bytes, Device::Kind kind) = 0;

  /// Makes the current stream wait for what has been queued on `stream`.
  virtual void follow(void* stream) = 0;
  virtual void wait() = 0;
};

/// The GPU is the thread's current one while the result lives. Throws RuntimeError if the library
/// was built without CUDA, or if there is no driver or no such GPU.
[[gnu::cold]] std::unique_ptr<Gpu> use(Device device);

}  // namespace slicekit::cuda
