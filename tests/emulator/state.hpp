#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "emulator/device.hpp"

// The emulator does all work at once, in the order of the calls. It finds what a real GPU could
// reorder with vector clocks: each stream counts its steps, and knows how many of every other
// stream's it has waited for. Two uses of a block race if one writes and neither knows the other.
namespace slicekit::cuda::emulator {

inline constexpr int kGpus = 2;

/// A number of steps for each stream.
class Clock {
 public:
  int64_t operator[](int stream) const { return stream < std::ssize(steps_) ? steps_[stream] : 0; }

  void set(int stream, int64_t steps) {
    if (stream >= std::ssize(steps_)) steps_.resize(stream + 1);
    steps_[stream] = steps;
  }

  void follow(const Clock& other) {
    for (int i = 0; i < std::ssize(other.steps_); ++i) set(i, std::max((*this)[i], other[i]));
  }

  bool follows(const Clock& other) const {
    for (int i = 0; i < std::ssize(other.steps_); ++i) {
      if ((*this)[i] < other[i]) return false;
    }
    return true;
  }

 private:
  std::vector<int64_t> steps_;
};

/// No stream waits for the default one by itself, as none of PyTorch's does.
struct Stream {
  int number;
  int gpu;
  bool is_blocking = false;  ///< Its capture bars the default stream.
  Clock clock{};
  bool is_destroyed = false;
  bool is_capturing = false;
};

/// All of it is guarded by `mutex`.
struct State {
  std::recursive_mutex mutex;
  std::deque<Stream> streams;  ///< The GPUs' default streams come first.
  Clock host;                  ///< What the host has waited for, which all later work follows.
  Counts counts;
  std::array<bool, kGpus> has_context{};
  bool is_capture_spoiled = false;
  int (*holds_lock)() = nullptr;  ///< Asked at each wait, about a language's global lock.
  int64_t waits_with_lock = 0;
};

State& state();

/// Aborts, because a fault may be found in a deleter, or on any thread.
[[noreturn]] void report(const std::string& fault);

/// Makes a context on GPU 0 if the thread has none, as CUDA's runtime does.
int current_gpu();

/// Reports a stream that has been destroyed.
Stream& stream_for(const void* handle);

/// Begins the stream's next piece of work. The stream must be the current GPU's.
Stream& step(const void* handle);

/// For a call that CUDA forbids during any capture, unless the thread's mode is relaxed.
void note_unsafe_call();

/// Sets what `cudaGetLastError` returns.
cudaError_t failure(cudaError_t error);

}  // namespace slicekit::cuda::emulator
