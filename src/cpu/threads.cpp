#include "cpu/threads.hpp"

#include <algorithm>
#include <atomic>

#include "core/floating_point.hpp"
#include "core/text.hpp"
#include "cpu/team.hpp"
#include "slicekit/resources.hpp"

namespace slicekit {
namespace {

constexpr int kMaxThreads = 1024;

std::atomic<int> thread_limit = 0;  // Zero follows whoever has the threads.
std::atomic<int64_t> teams_run = 0;

constinit ThreadPool host_pool{};

thread_local bool is_in_share = false;

void check_thread_count(int count) {
  if (count >= 1 && count <= kMaxThreads) return;
  fail<ValueError>("the number of threads must be from 1 to ", kMaxThreads, ", but is ", count);
}

/// A pool may deadlock if one of its tasks waits for others, so shares are not split again.
void run_on_pool(int threads, FunctionRef<void(cpu::Share)> work) {
  if (is_in_share) return work({});
  auto run_share = [&](int index) {
    const bool was_in_share = std::exchange(is_in_share, true);
    work({index, threads});
    is_in_share = was_in_share;
  };
  const auto task = [](void* job, int index) { (*static_cast<decltype(run_share)*>(job))(index); };
  host_pool.parallel_for(host_pool.context, threads, task, &run_share);
}

}  // namespace

void set_num_threads(int count) {
  check_thread_count(count);
  thread_limit = count;
}

int get_num_threads() {
  const int limit = thread_limit.load(std::memory_order_relaxed);
  if (host_pool.parallel_for == nullptr) return limit > 0 ? limit : cpu::default_team_size();
  return limit > 0 ? std::min(limit, host_pool.threads) : host_pool.threads;
}

void set_thread_pool(const ThreadPool& pool) {
  if (pool.parallel_for != nullptr) check_thread_count(pool.threads);
  host_pool = pool;
}

namespace cpu {

int threads_for(double bytes) {
  const double worthwhile = bytes * (1.0 / kBytesPerThread);
  return worthwhile < 2 ? 1 : static_cast<int>(std::min<double>(worthwhile, get_num_threads()));
}

int64_t count_of_teams() { return teams_run; }

void run_on_threads(int threads, FunctionRef<void(Share)> work) {
  std::fenv_t callers{};
  std::fegetenv(&callers);
  const bool has_pool = host_pool.parallel_for != nullptr;
  (has_pool ? run_on_pool : run_on_team)(threads, [&](Share share) {
    Deferred<FloatingPointScope> scope;
    // A worker has the state of whoever started it, and may go on to serve another library.
    if (share.index > 0 || has_pool) scope.emplace(&callers);
    if (share.index == 1) teams_run.fetch_add(1, std::memory_order_relaxed);
    work(share);
  });
}

}  // namespace cpu
}  // namespace slicekit
