#pragma once

#include "plan/flat.hpp"
#include "plan/plan.hpp"

namespace slicekit::cuda {

/// All that the rest of the library asks of one GPU. Work is queued on the current stream, and
/// nothing waits for it unless it says so. The pointers in plans are the GPU's.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// On the GPU, or pinned.
  virtual std::shared_ptr<void> allocate(int64_t bytes, Device::Kind kind) = 0;

  /// The host's bytes may change as soon as these return. A small upload does not wait.
  virtual void upload(byte* dst, const byte* src, int64_t bytes) = 0;
  virtual void download(byte* dst, const byte* src, int64_t bytes) = 0;

  virtual void run(const Nest& nest) = 0;
  virtual void run(const TablePlan& plan, const TableOptions& options) = 0;
  virtual void run(const FlatPlan& plan, byte* out, const byte* a, const byte* b) = 0;

  /// These two wait.
  virtual int64_t count_true(const Array& mask) = 0;
  virtual bool are_acceptable(const Array& values, const Bounds& bounds) = 0;

  /// For each true element of `mask`, its position on `axis`.
  virtual void list_positions(const Array& mask, int axis, const Array& positions) = 0;

  /// Makes the current stream wait for what has been queued on `stream`.
  virtual void follow(void* stream) = 0;
  virtual void wait() = 0;
};

/// The GPU is the thread's current one while the result lives. Throws RuntimeError if the library
/// was built without CUDA, or if there is no driver or no such GPU.
[[gnu::cold]] std::unique_ptr<Backend> use(Device device);

}  // namespace slicekit::cuda
