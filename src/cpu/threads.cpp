#include "cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "core/text.hpp"
#include "slicekit/resources.hpp"

namespace slicekit {
namespace {

constexpr int kMaxThreads = 1024;

std::atomic<int> thread_limit = 0;  // Zero follows OpenMP.

// Two teams at once would only take cores from each other.
std::atomic_flag threads_are_taken;

// A child has only the thread that forked, but OpenMP would wait for that thread's old team. The
// soft pause dismisses the team; the hard one hangs LLVM's runtime.
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] { omp_pause_resource_all(omp_pause_soft); }, nullptr, [] { threads_are_taken.clear(); });

// Guarded by `threads_are_taken`. In seconds, as `omp_get_wtime` counts them.
double serial_until = 0;
int stalls_in_a_row = 0;

/// A team waits for a thread whose core another process holds, and that takes milliseconds. After
/// such a stall calls stay on one thread for a while, the longer the more often it happens.
void run_team(int threads, FunctionRef<void(cpu::Share)> work, double start) {
  constexpr double kStall = 500e-6;
  double worked = 0;
#pragma omp parallel num_threads(threads) reduction(+ : worked)
  {
    worked -= omp_get_wtime();
    work(cpu::Share{omp_get_thread_num(), omp_get_num_threads()});
    worked += omp_get_wtime();
  }
  const double end = omp_get_wtime();
  const double lost = end - start - worked;
  if (lost < kStall) {
    if (end > serial_until + 0.1) stalls_in_a_row = 0;
    return;
  }
  serial_until = end + std::min(lost * ((1 << 2 * stalls_in_a_row) - 1), 1.0);
  stalls_in_a_row = std::min(stalls_in_a_row + 1, 4);
}

}  // namespace

void set_num_threads(int count) {
  if (count < 1 || count > kMaxThreads) {
    fail<ValueError>("the number of threads must be from 1 to ", kMaxThreads, ", but is ", count);
  }
  thread_limit = count;
}

int get_num_threads() {
  const int limit = thread_limit.load(std::memory_order_relaxed);
  return limit > 0 ? limit : omp_get_max_threads();
}

namespace cpu {

int threads_for(double bytes) {
  const double worthwhile = bytes * (1.0 / kBytesPerThread);
  return worthwhile < 2 ? 1 : static_cast<int>(std::min<double>(worthwhile, get_num_threads()));
}

void run_on_threads(int threads, FunctionRef<void(Share)> work) {
  if (threads_are_taken.test_and_set(std::memory_order_acquire)) return work(Share{});
  const double start = omp_get_wtime();
  if (start < serial_until) {
    work(Share{});
  } else {
    run_team(threads, work, start);
  }
  threads_are_taken.clear(std::memory_order_release);
}

}  // namespace cpu
}  // namespace slicekit
