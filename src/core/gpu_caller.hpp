#pragma once

#include <memory>

#include "core/basics.hpp"
#include "slicekit/array.hpp"

namespace slicekit {

/// What a binding to another language decides about work on a GPU. As it stands, it serves C++,
/// whose callers name their stream with `StreamScope`.
class GpuCaller {
 public:
  /// Called before each piece of work on `device`. The result lives until that has been queued, and
  /// may hold a `StreamScope`.
  virtual std::shared_ptr<void> enter(Device /*device*/) const { return nullptr; }

  /// The memory for a C-contiguous array on the GPU that has been entered, or an empty pointer to
  /// have it allocated and freed on the current stream.
  virtual std::shared_ptr<void> allocate(const Shape& /*shape*/, DType /*dtype*/) const {
    return nullptr;
  }

  /// Runs `wait`, which blocks until the GPU has caught up.
  virtual void block(FunctionRef<void()> wait) const { wait(); }

 protected:
  ~GpuCaller() = default;
};

const GpuCaller& gpu_caller();

/// Call it before any work on a GPU, with an object that lives for ever.
void set_gpu_caller(const GpuCaller& caller);

}  // namespace slicekit
