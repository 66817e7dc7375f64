#include <cstring>

#include SLICEKIT_LAUNCH_HEADER
#include "cuda/methods.hpp"

namespace slicekit::cuda {
namespace {

/// A few bytes travel as a kernel's parameter, which neither waits nor spoils a graph's capture.
struct WriteBytes {
  static constexpr int64_t kMost = KiB;

  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const int64_t item = block * kThreads + thread;
    if (item < count) write(dst + item, bytes[item]);
  }

  byte* dst;
  int64_t count;
  byte bytes[kMost];
};

}  // namespace

void upload(byte* dst, const byte* src, int64_t bytes) {
  if (bytes > WriteBytes::kMost) return copy_and_wait(dst, src, bytes);
  WriteBytes kernel{dst, bytes, {}};
  std::memcpy(kernel.bytes, src, bytes);
  launch(ceil_div(bytes, kThreads), kernel);
}

}  // namespace slicekit::cuda
