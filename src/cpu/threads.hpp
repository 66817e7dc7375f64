#pragma once

#include "core/basics.hpp"

namespace slicekit::cpu {

/// Each thread must have at least this many bytes to read and write: waking one can take as long
/// as moving them does.
inline constexpr int64_t kBytesPerThread = 384 * KiB;

/// How many threads are worth using to read and write `bytes` in all.
int threads_for(double bytes);

/// For tests, which must not fall back to one thread on a busy machine.
void force_threads(bool forces);

/// How often work has really been shared among several threads.
int64_t count_of_teams();

/// One thread's part of a job.
struct Share {
  int index = 0;
  int count = 1;

  /// Where this share of `total` units of work begins and ends.
  int64_t begin(int64_t total) const { return boundary(total, index); }
  int64_t end(int64_t total) const { return boundary(total, index + 1); }

 private:
  int64_t boundary(int64_t total, int share) const {
    if (count == 1) return total * share;
    return total / count * share + total % count * share / count;
  }
};

void run_on_threads(int threads, FunctionRef<void(Share)> work);

/// Calls `work`, which must not throw, once for each share. There are at most `threads` shares, and
/// only one inside work that several threads share, or while another call has OpenMP's team.
template <class Work>
void parallel(int threads, const Work& work) {
  if (threads <= 1) return work(Share{});
  run_on_threads(threads, work);
}

}  // namespace slicekit::cpu
