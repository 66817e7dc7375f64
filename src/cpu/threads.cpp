#include "cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "core/floating_point.hpp"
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

std::atomic<bool> threads_are_forced = false;
std::atomic<int64_t> teams_run = 0;

// Guarded by `threads_are_taken`. In seconds, as `omp_get_wtime` counts them.
double serial_until = 0;
double time_saved = 0;

/// A team waits for a thread whose core another process holds, and that takes milliseconds. Once
/// such stalls outweigh what the threads have lately saved, calls stay on one thread for a while.
void run_team(int threads, FunctionRef<void(cpu::Share)> work, double start) {
  constexpr double kMostCredit = 0.05;
  constexpr double kMostDebt = 0.02;
  constexpr double kRest = 0.5;
  double worked = 0;
  std::fenv_t callers{};
  std::fegetenv(&callers);
#pragma omp parallel num_threads(threads) reduction(+ : worked)
  {
    const cpu::Share share{omp_get_thread_num(), omp_get_num_threads()};
    Deferred<FloatingPointScope> scope;
    // A worker has the state of whoever started it, and may go on to serve another library.
    if (share.index > 0) scope.emplace(&callers);
    if (share.index == 1) teams_run.fetch_add(1, std::memory_order_relaxed);
    worked -= omp_get_wtime();
    work(share);
    worked += omp_get_wtime();
  }
  const double end = omp_get_wtime();
  time_saved = std::min(time_saved + worked - (end - start), kMostCredit);
  if (time_saved > -kMostDebt) return;
  serial_until = end + kRest;
  time_saved = -kMostDebt / 2;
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

void force_threads(bool forces) { threads_are_forced = forces; }

int64_t count_of_teams() { return teams_run; }

void run_on_threads(int threads, FunctionRef<void(Share)> work) {
  if (threads_are_taken.test_and_set(std::memory_order_acquire)) return work(Share{});
  const double start = omp_get_wtime();
  if (start < serial_until && !threads_are_forced.load(std::memory_order_relaxed)) {
    work(Share{});
  } else {
    run_team(threads, work, start);
  }
  threads_are_taken.clear(std::memory_order_release);
}

}  // namespace cpu
}  // namespace slicekit
