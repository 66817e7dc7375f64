#pragma once

#include <memory>

#include "core/basics.hpp"

// The calls into CUDA's runtime, on the current GPU and stream. Errors become exceptions. The tests
// have a second implementation, on the host.
namespace slicekit::cuda {

/// Returns the GPU that was current.
int make_current(int ordinal);

/// The same for a destructor, which must not throw.
void restore_current(int ordinal);

/// From a pool that keeps its memory up to the cache limit. It is freed in the order of the stream,
/// so it may be dropped as soon as its work has been queued.
std::shared_ptr<void> allocate_on_device(int64_t bytes);
std::shared_ptr<void> allocate_pinned(int64_t bytes);

void clear(void* dst, int64_t bytes);

/// In any direction. It waits.
void copy_and_wait(void* dst, const void* src, int64_t bytes);

void follow_stream(void* stream);

/// Like everything that waits, it throws RuntimeError while the stream is being captured into a
/// graph, and leaves the capture whole.
void wait_for_stream();

/// Of the current GPU.
int multiprocessors();

/// A word of the host's memory in which kernels leave an answer. It starts as zero.
class Readback {
 public:
  /// Throws as `wait_for_stream` does.
  Readback();
  Readback(const Readback&) = delete;
  Readback& operator=(const Readback&) = delete;
  ~Readback();

  /// For kernels to write through.
  int64_t* slot() const { return slot_; }

  /// Waits for the stream, and returns the word.
  int64_t wait();

 private:
  int64_t* slot_;
  bool has_waited_ = false;
};

/// Scratch for work on the current stream.
template <class T>
struct Buffer {
  explicit Buffer(int64_t count) : memory(allocate_on_device(count * sizeof(T))) {}

  T* data() const { return static_cast<T*>(memory.get()); }

  std::shared_ptr<void> memory;
};

}  // namespace slicekit::cuda
