#include "io/mapping.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <thread>

#include "core/memory.hpp"

namespace slicekit::io {

struct Mapping::Handler {
  static void on_signal(int number, siginfo_t* info, void* context) {
    const bool is_fault = info->si_code > 0;
    if (is_fault && try_breaking(info->si_addr)) return;
    if ((previous.sa_flags & SA_SIGINFO) != 0) return previous.sa_sigaction(number, info, context);
    if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN)
      return previous.sa_handler(number);
    // The process lives on after a signal that it ignores, so the guards still need this handler.
    if (previous.sa_handler == SIG_IGN && !is_fault) return;
    sigaction(number, &previous, nullptr);
    raise(number);
  }

  static bool try_breaking(const void* address) {
    ++searches;
    const bool is_found = std::ranges::any_of(guards, [&](const Guard* guard) {
      return guard != nullptr && try_breaking(guard->mapping_, address);
    });
    --searches;
    return is_found;
  }

  static bool try_breaking(Mapping& mapping, const void* address) {
    if (address < mapping.start_ || address >= mapping.start_ + mapping.size_) return false;
    mapping.is_broken_ = true;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    return mmap(mapping.start_, mapping.size_, PROT_READ, flags, -1, 0) != MAP_FAILED;
  }

  static bool is_own(const struct sigaction& action) {
    return (action.sa_flags & SA_SIGINFO) != 0 && action.sa_sigaction == on_signal;
  }

  static void install() {
    struct sigaction own{};
    own.sa_sigaction = on_signal;
    own.sa_flags = SA_SIGINFO | SA_ONSTACK;
    struct sigaction found{};
    sigaction(SIGBUS, &own, &found);
    if (!is_own(found)) previous = found;
  }

  /// A handler that another thread has installed meanwhile stays.
  static void remove() {
    struct sigaction found{};
    sigaction(SIGBUS, &previous, &found);
    if (!is_own(found)) sigaction(SIGBUS, &found, nullptr);
  }

  /// A child does not have the threads that were reading.
  static void forget_guards() {
    if (std::exchange(guard_count, 0) > 0) remove();
    std::ranges::fill(guards, nullptr);
    searches = 0;
    mutex.unlock();
  }

  static inline std::array<std::atomic<const Guard*>, 64> guards{};
  static inline std::atomic<int> searches = 0;  // A guard must outlive those that may see it.

  // The mutex guards the two others, and the taking of a slot.
  static inline std::mutex mutex;
  static inline int guard_count = 0;
  static inline struct sigaction previous{};

  static const int fork_handlers;
};

const int Mapping::Handler::fork_handlers =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, forget_guards);

Mapping::Guard::Guard(Mapping& mapping, int64_t end) : mapping_(mapping) {
  const std::scoped_lock lock(Handler::mutex);
  if (mapping.start_ == nullptr && !mapping.is_broken_) mapping.open();
  const auto free = std::ranges::find_if(Handler::guards, [](const Guard* held) { return !held; });
  if (mapping.is_broken_ || end > mapping.size_ || free == Handler::guards.end()) return;
  *(slot_ = &*free) = this;
  if (Handler::guard_count++ == 0) Handler::install();
}

Mapping::Guard::~Guard() {
  if (slot_ == nullptr || *slot_ != this) return;
  const std::scoped_lock lock(Handler::mutex);
  *slot_ = nullptr;
  while (Handler::searches > 0) std::this_thread::yield();
  if (--Handler::guard_count == 0) Handler::remove();
}

Mapping::~Mapping() {
  if (start_ != nullptr) munmap(start_, size_);
}

/// Where the address space has a limit, the mapping would take it from the program's own arrays.
void Mapping::open() {
  struct stat status{};
  rlimit limit{};
  const bool may_map = fstat(descriptor_, &status) == 0 && getrlimit(RLIMIT_AS, &limit) == 0 &&
                       limit.rlim_cur == RLIM_INFINITY;
  void* start =
      may_map ? mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, descriptor_, 0) : MAP_FAILED;
  is_broken_ = start == MAP_FAILED;
  if (is_broken_) return;
  start_ = static_cast<byte*>(start);
  size_ = status.st_size;
  madvise(start, size_, MADV_RANDOM);  // A page that is not cached brings no others with it.
}

bool Mapping::can_catch_faults() {
  sigset_t blocked{};
  return pthread_sigmask(SIG_BLOCK, nullptr, &blocked) == 0 && sigismember(&blocked, SIGBUS) == 0;
}

bool Mapping::is_revisit(Range range) {
  const int64_t middle = range.begin + range.size / 2;
  const int64_t begin = visited_begin_.exchange(range.begin, std::memory_order_relaxed);
  const int64_t end = visited_end_.exchange(range.end(), std::memory_order_relaxed);
  return middle >= begin && middle < end;
}

void Mapping::release(Range range) const {
  const int64_t begin = range.begin / kHugePage * kHugePage;
  madvise(start_ + begin, std::min(round_up(range.end(), kHugePage), size_) - begin, MADV_DONTNEED);
}

}  // namespace slicekit::io
