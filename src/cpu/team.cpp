#include "cpu/team.hpp"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>

namespace slicekit::cpu {
namespace {

// Two teams at once would only take cores from each other.
std::atomic_flag threads_are_taken;

// A child has only the thread that forked, but OpenMP would wait for that thread's old team. The
// soft pause dismisses the team; the hard one hangs LLVM's runtime.
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] { omp_pause_resource_all(omp_pause_soft); }, nullptr, [] { threads_are_taken.clear(); });

std::atomic<bool> threads_are_forced = false;

// Guarded by `threads_are_taken`. In seconds, as `omp_get_wtime` counts them.
double serial_until = 0;
double time_saved = 0;

/// A team waits for a thread whose core another process holds, and that takes milliseconds. Once
/// such stalls outweigh what the threads have lately saved, calls stay on one thread for a while.
void run_timed(int threads, FunctionRef<void(Share)> work, double start) {
  constexpr double kMostCredit = 0.05;
  constexpr double kMostDebt = 0.02;
  constexpr double kRest = 0.5;
  double worked = 0;
#pragma omp parallel num_threads(threads) reduction(+ : worked)
  {
    worked -= omp_get_wtime();
    work({omp_get_thread_num(), omp_get_num_threads()});
    worked += omp_get_wtime();
  }
  const double end = omp_get_wtime();
  time_saved = std::min(time_saved + worked - (end - start), kMostCredit);
  if (time_saved > -kMostDebt) return;
  serial_until = end + kRest;
  time_saved = -kMostDebt / 2;
}

}  // namespace

int default_team_size() { return omp_get_max_threads(); }

void force_threads(bool forces) { threads_are_forced = forces; }

void run_on_team(int threads, FunctionRef<void(Share)> work) {
  if (threads_are_taken.test_and_set(std::memory_order_acquire)) return work(Share{});
  const double start = omp_get_wtime();
  if (start < serial_until && !threads_are_forced.load(std::memory_order_relaxed)) {
    work(Share{});
  } else {
    run_timed(threads, work, start);
  }
  threads_are_taken.clear(std::memory_order_release);
}

}  // namespace slicekit::cpu

#else

namespace slicekit::cpu {

int default_team_size() { return 1; }
void force_threads(bool /*forces*/) {}
void run_on_team(int /*threads*/, FunctionRef<void(Share)> work) { work(Share{}); }

}  // namespace slicekit::cpu

#endif
