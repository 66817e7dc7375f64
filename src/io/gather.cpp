#include "io/gather.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "core/memory.hpp"

namespace slicekit::io {
namespace {

/// Mapped pages count as the process's memory, so only about this much is mapped at a time.
constexpr int64_t kWindow = 8 * MiB;

/// A fault maps 64 KiB, and takes as long as several plain reads.
constexpr int64_t kWidestSpacing = 16 * KiB;
constexpr int64_t kFewestRanges = 32;

}  // namespace

bool Gatherer::suits(std::span<const Range> ranges) {
  return std::ssize(ranges) >= kFewestRanges &&
         ranges.back().end() - ranges.front().begin <= std::ssize(ranges) * kWidestSpacing;
}

bool Gatherer::gather(std::span<const Range> ranges, byte* to) {
  if (!map(ranges.front().begin, ranges.back().end())) return false;
  iovec sources[kMostRanges];
  iovec target{to, 0};
  for (size_t i = 0; i < ranges.size(); ++i) {
    sources[i] = {mapping_ + (ranges[i].begin - window_.begin),
                  static_cast<size_t>(ranges[i].size)};
    target.iov_len += sources[i].iov_len;
  }
  // The side that is "remote" is pinned range by range, so the many ranges go on the other.
  return process_vm_writev(getpid(), sources, ranges.size(), &target, 1, 0) ==
         static_cast<ssize_t>(target.iov_len);
}

bool Gatherer::map(int64_t begin, int64_t end) {
  if (begin >= window_.begin && end <= window_.end()) return true;
  unmap();
  begin -= begin % kHugePage;
  const Range window{begin, round_up(std::max(end - begin, kWindow), kHugePage)};
  void* mapping = mmap(nullptr, window.size, PROT_READ, MAP_SHARED, descriptor_, begin);
  if (mapping == MAP_FAILED) return false;
  mapping_ = static_cast<byte*>(mapping);
  window_ = window;
  return true;
}

void Gatherer::unmap() {
  if (window_.size > 0) munmap(mapping_, std::exchange(window_, {0, 0}).size);
}

}  // namespace slicekit::io
