#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <atomic>
#include <mutex>

#include "core/basics.hpp"
#include "slicekit/device.hpp"

// What the files that call CUDA's runtime share.
namespace slicekit::cuda {

void check(cudaError_t status);

/// For a destructor. The error is cleared, or the caller's next launch would report it.
inline void ignore(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
}

inline cudaStream_t current_stream() { return static_cast<cudaStream_t>(StreamScope::current()); }

inline int current_ordinal() {
  int ordinal = 0;
  check(cudaGetDevice(&ordinal));
  return ordinal;
}

/// While it lives, this thread may make calls that would otherwise spoil any graph's capture.
class RelaxedCapture : Immovable {
 public:
  RelaxedCapture() { ignore(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  ~RelaxedCapture() { ignore(cudaThreadExchangeStreamCaptureMode(&mode_)); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// A `T(ordinal)` for each GPU that is asked for. None is destroyed, because arrays may outlive
/// every static object.
template <class T>
class PerGpu {
 public:
  static constexpr int kMostGpus = 256;

  /// Null if it has not been made.
  T* find(int ordinal) const { return made_[ordinal]; }

  T& operator[](int ordinal) {
    if (T* found = find(ordinal)) return *found;
    const std::scoped_lock lock(mutex_);
    if (find(ordinal) == nullptr) made_[ordinal] = new T(ordinal);
    return *find(ordinal);
  }

 private:
  std::mutex mutex_;
  std::array<std::atomic<T*>, kMostGpus> made_{};
};

}  // namespace slicekit::cuda
