#pragma once

#include <memory>
#include <optional>

#include "plan/backend.hpp"

namespace slicekit::cuda {

/// The thread's current GPU: a back end that also has memory of its own, and streams.
class Gpu : public Backend {
 public:
  /// On the GPU, where it is freed on the stream that is current now, or pinned.
  virtual std::shared_ptr<void> allocate(int64_t bytes, Device::Kind kind) = 0;

  /// Memory that may be used on many streams, and outlive them. It is freed on the home stream, so
  /// that must be made to follow each use, this allocation included.
  virtual std::shared_ptr<void> allocate_lasting(int64_t bytes) = 0;

  /// Empty while no lasting memory exists, because there is nothing to order then.
  virtual std::optional<void*> home_stream() = 0;

  /// Says that another library may use the block on streams that slicekit does not know. Once it
  /// has been dropped, it is not reused until the whole GPU has been waited for.
  virtual void note_export(const std::shared_ptr<void>& block) = 0;

  /// The plan assigns an array of bools, which is broadcast only along slices. Nothing of the
  /// target is touched. The bools become true for the last write to each place.
  virtual void mark_last_writes(const TablePlan& plan) = 0;

  virtual bool is_capturing(void* stream) = 0;

  /// Makes `second` wait for what has been queued on `first`. Work inside a graph's capture has no
  /// order with work outside it, so for such a pair this does nothing.
  virtual void order(void* first, void* second) = 0;

  /// Both throw RuntimeError while the current stream is being captured into a graph.
  virtual void check_can_wait() = 0;
  virtual void wait() = 0;

 protected:
  ~Gpu() = default;
};

/// The GPU is the thread's current one while this lives.
class GpuScope : Immovable {
 public:
  /// Throws RuntimeError if the library was built without CUDA, or if there is no driver or no such
  /// GPU.
  explicit GpuScope(Device device);
  ~GpuScope();

  Gpu& operator*() const { return *gpu_; }
  Gpu* operator->() const { return gpu_; }

 private:
  std::shared_ptr<void> streams_;  // What `GpuCaller::enter` gave.
  std::optional<void*> replaced_context_;
  Gpu* gpu_ = nullptr;
};

[[gnu::cold]] inline GpuScope use(Device device) { return GpuScope(device); }

}  // namespace slicekit::cuda
