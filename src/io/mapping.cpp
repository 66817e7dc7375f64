#include "io/mapping.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <thread>

#include "core/memory.hpp"

namespace slicekit::io {

struct Mapping::Handler {
  static void on_signal(int number, siginfo_t* info, void* context) {
    if (info->si_code > 0 && try_breaking(info->si_addr)) return;
    if ((previous.sa_flags & SA_SIGINFO) != 0) return previous.sa_sigaction(number, info, context);
    if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN)
      return previous.sa_handler(number);
    sigaction(number, &previous, nullptr);
    raise(number);
  }

  static bool try_breaking(const void* address) {
    ++searches;
    const bool is_found = std::ranges::any_of(
        guarded, [&](Mapping* mapping) { return mapping && try_breaking(*mapping, address); });
    --searches;
    return is_found;
  }

  static bool try_breaking(Mapping& mapping, const void* address) {
    byte* const start = mapping.start_;
    if (address < start || address >= start + mapping.range_.size) return false;
    mapping.is_broken_ = true;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    return mmap(start, mapping.range_.size, PROT_READ, flags, -1, 0) != MAP_FAILED;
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

  static inline std::array<std::atomic<Mapping*>, 64> guarded{};
  static inline std::atomic<int> searches = 0;  // A mapping must outlive those that may see it.

  // The mutex guards the two others, and the taking of a slot.
  static inline std::mutex mutex;
  static inline int guards = 0;
  static inline struct sigaction previous{};
};

// After a fork the mutex may belong to a thread that the child does not have, so nothing waits.
Mapping::Guard::Guard(Mapping& mapping) {
  if (!mapping.try_open()) return;
  const std::unique_lock lock(Handler::mutex, std::try_to_lock);
  auto* const free = std::ranges::find_if(Handler::guarded, [](Mapping* held) { return !held; });
  if (!lock.owns_lock() || free == Handler::guarded.end()) return;
  *(slot_ = free) = &mapping;
  if (Handler::guards++ == 0) Handler::install();
}

Mapping::Guard::~Guard() {
  if (slot_ == nullptr) return;
  const std::scoped_lock lock(Handler::mutex);
  *slot_ = nullptr;
  while (Handler::searches > 0) std::this_thread::yield();
  if (--Handler::guards == 0) Handler::remove();
}

// The kernel can map a huge page of the cache only where the file's offset is aligned to one.
Mapping::Mapping(int descriptor, Range range)
    : descriptor_(descriptor),
      range_{range.begin - range.begin % kHugePage, range.size + range.begin % kHugePage} {}

Mapping::~Mapping() {
  if (start_ != nullptr) munmap(start_, range_.size);
}

bool Mapping::try_open() {
  if (start_ != nullptr || is_broken_) return !is_broken_;
  void* start = mmap(nullptr, range_.size, PROT_READ, MAP_SHARED, descriptor_, range_.begin);
  if (start == MAP_FAILED) {
    is_broken_ = true;
    return false;
  }
  madvise(start, range_.size, MADV_RANDOM);  // A page that is not cached brings no others with it.
  byte* none = nullptr;
  if (!start_.compare_exchange_strong(none, static_cast<byte*>(start))) munmap(start, range_.size);
  return true;
}

bool Mapping::is_revisit(Range range) {
  const int64_t middle = range.begin + range.size / 2;
  const int64_t begin = visited_begin_.exchange(range.begin, std::memory_order_relaxed);
  const int64_t end = visited_end_.exchange(range.end(), std::memory_order_relaxed);
  return middle >= begin && middle < end;
}

void Mapping::release(Range range) const {
  const int64_t begin = (range.begin - range_.begin) / kHugePage * kHugePage;
  const int64_t end = std::min(round_up(range.end() - range_.begin, kHugePage), range_.size);
  madvise(start_ + begin, end - begin, MADV_DONTNEED);
}

}  // namespace slicekit::io
