#pragma once

#include "binding/dlpack_arrays.hpp"

// Which stream the work on a GPU goes on, and what it is ordered with.
//
// A verb runs on the current stream of x's library. That stream follows the stream of each other
// operand before the work, and they follow it afterwards. A library that shows no stream has its
// arrays made ready on the default one, and cannot be made to follow, so the host waits instead.
//
// A `Tensor` may hold any library's memory, or slicekit's own. Its work is therefore ordered with
// every library that has been seen on a GPU, and with the home stream on which slicekit's own
// memory is freed. Whatever uses a GPU outside a `GpuCall` is given such a call for each step.
namespace slicekit::python {

/// Has the engine follow these rules, and release the GIL while it waits. Call it once, at import.
void become_gpu_caller();

/// Call it with each library's array on a GPU, once that has been exported.
void note_gpu_array(const Producer& library, Device device);

/// While it lives, this thread's work on one GPU goes on one stream.
class GpuCall {
 public:
  /// Where the engine's arrays come from.
  enum class Memory : std::uint8_t {
    Scratch,  ///< They must be dropped before the library's stream can be.
    Lasting,
    Library,
  };

  /// This one needs no GIL.
  GpuCall(Device device, void* stream);

  /// On the library's current stream, or on the default one for null. Unless the memory is
  /// scratch, the call may use tensors.
  GpuCall(Device device, const Producer* library, Memory memory);

  GpuCall(const GpuCall&) = delete;
  GpuCall& operator=(const GpuCall&) = delete;
  ~GpuCall();

  /// The thread's innermost call, if that is on `device`.
  static GpuCall* active_on(Device device);

  /// Orders the call with an operand of `library`, or with a `Tensor` for null.
  void join(const Producer* library);

  bool uses_tensors() const { return uses_tensors_; }

  /// For `GpuCaller::allocate`.
  std::shared_ptr<void> allocate(const Shape& shape, DType dtype) const;

 private:
  void join_tensors();
  void follow(void* stream);

  Device device_;
  void* stream_;
  StreamScope scope_;
  GpuCall* outer_;
  const Producer* library_ = nullptr;
  Memory memory_ = Memory::Scratch;
  bool uses_tensors_ = false;
  bool must_wait_ = false;
  SmallVector<void*, 2> followers_;
};

/// Waits for all work on tensors, so that a library with no stream may have its memory back.
void wait_for_tensors(Device device) noexcept;

}  // namespace slicekit::python
