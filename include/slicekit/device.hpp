#pragma once

#include <cstdint>
#include <string>

namespace slicekit {

/// Where an array's memory is.
struct Device {
  enum Kind : std::uint8_t {
    Cpu,
    Pinned,  ///< Host memory that a GPU copies from quickly. Work on it is done by the CPU.
    Cuda,
  };

  /// A call on the CPU may take nanoseconds, so its code is what the compiler should keep together.
  bool is_cuda() const { return __builtin_expect(kind == Cuda, 0) != 0; }

  /// True if the CPU can read and write the memory.
  bool is_host() const { return !is_cuda(); }

  /// "cpu", "pinned", "cuda", or "cuda:1" and so on.
  std::string name() const;

  friend bool operator==(Device, Device) = default;

  Kind kind = Cpu;
  std::uint8_t ordinal = 0;
};

/// While it lives, this thread's CUDA work goes on `stream`, a `cudaStream_t`. Otherwise it goes on
/// the legacy default stream. An array made meanwhile is freed on it, and must not outlive it.
class StreamScope {
 public:
  explicit StreamScope(void* stream);
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();

  static void* current();

 private:
  void* before_;
};

}  // namespace slicekit
