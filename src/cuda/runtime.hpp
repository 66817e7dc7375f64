#pragma once

#include <memory>
#include <optional>

#include "core/basics.hpp"
#include "slicekit/device.hpp"

// The calls into CUDA's runtime, on the current GPU and stream. Errors become exceptions. The tests
// emulate CUDA's side of them on the host.
namespace slicekit::cuda {

/// Makes the GPU's context the thread's current one, and makes none on any other GPU. For pinned
/// memory any context will do. Returns the one that it has replaced, which may be null.
std::optional<void*> make_current(Device device);

/// It does not throw, and leaves no error for a later call to report.
void restore_current(std::optional<void*> replaced) noexcept;

/// From a pool that keeps its memory up to the cache limit. It is freed in the order of the stream,
/// so it may be dropped as soon as its work has been queued.
std::shared_ptr<void> allocate_on_device(int64_t bytes);
std::shared_ptr<void> allocate_pinned(int64_t bytes);

/// `Gpu` describes these.
std::shared_ptr<void> allocate_lasting(int64_t bytes);
std::optional<void*> home_stream();
void note_export(const std::shared_ptr<void>& block);
bool is_capturing(void* stream);
void order_streams(void* first, void* second);
void check_can_wait();

void clear(void* dst, int64_t bytes);

/// In any direction. It waits.
void copy_and_wait(void* dst, const void* src, int64_t bytes);

/// Like everything that waits, it throws RuntimeError while the stream is being captured into a
/// graph, and leaves the capture whole.
void wait_for_stream();

/// Of the current GPU.
int multiprocessors();

/// A word of the host's memory in which kernels leave an answer. It starts as zero.
class Readback : Immovable {
 public:
  /// Throws as `wait_for_stream` does.
  Readback();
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
