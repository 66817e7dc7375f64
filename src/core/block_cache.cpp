#include "core/block_cache.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string_view>

#include "core/caches.hpp"
#include "core/platform.hpp"
#include "core/text.hpp"
#include "slicekit/resources.hpp"

namespace slicekit {
namespace {

constexpr int64_t kDefaultLimit = 512 * MiB;
constexpr int kMostRanges = 64;
constexpr const char* kSetting = "SLICEKIT_CACHE_LIMIT";

int64_t in_whole_pages(int64_t bytes) {
  static const int64_t page = sysconf(_SC_PAGESIZE);
  return round_up(bytes, page);
}

/// Empty if the setting is no number of bytes.
std::optional<int64_t> limit_from_environment() {
  const char* setting = std::getenv(kSetting);  // NOLINT(concurrency-mt-unsafe)
  const std::string_view text = setting == nullptr ? "" : setting;
  if (text.empty()) return kDefaultLimit;
  int64_t limit = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), limit);
  return error == std::errc() && end == text.data() + text.size() && limit >= 0
             ? std::optional(limit)
             : std::nullopt;
}

/// The most bytes that have lately been in use at once. Its clock is the bytes that are allocated:
/// a peak is forgotten after several times its size, so faulting it in again is a small part of the
/// work.
class RecentPeak {
 public:
  int64_t bytes() const { return std::max(present_, previous_); }

  void note_allocation(int64_t size, int64_t in_use) {
    constexpr int64_t kPeaksInPeriod = 4;
    if (allocated_ > kPeaksInPeriod * bytes()) {
      previous_ = std::exchange(present_, 0);
      allocated_ = 0;
    }
    allocated_ += size;
    present_ = std::max(present_, in_use);
  }

 private:
  int64_t present_ = 0;
  int64_t previous_ = 0;
  int64_t allocated_ = 0;
};

class BlockCache {
 public:
  // Never destroyed, because arrays may outlive every static object.
  static BlockCache& instance() {
    static auto* const cache = new BlockCache;
    return *cache;
  }

  Pages take(int64_t size) {
    const std::scoped_lock lock(mutex_);
    Pages pages = cut_from_best_fit(size);
    if (pages.size == 0) pages = map_pages(size);
    if (pages.size == 0) return pages;
    in_use_ += size;
    peak_.note_allocation(size, in_use_);
    trim_to(allowance());
    return pages;
  }

  void put(Pages pages) {
    const std::scoped_lock lock(mutex_);
    in_use_ -= pages.size;
    if (pages.size > limit_) return unmap_pages(pages);
    for (int i = ranges_.size() - 1; i >= 0; --i) {
      if (ranges_[i].end() != pages.begin && ranges_[i].begin != pages.end()) continue;
      const Pages neighbour = remove(i);
      pages = {std::min(pages.begin, neighbour.begin), pages.size + neighbour.size};
    }
    if (ranges_.size() == kMostRanges) unmap_pages(remove(0));
    ranges_.push_back(pages);
    kept_ += pages.size;
    trim_to(allowance());
  }

  void set_limit(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    limit_ = bytes;
    trim_to(allowance());
  }

  int64_t limit() {
    const std::scoped_lock lock(mutex_);
    return limit_;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    trim_to(0);
    peak_ = {};
  }

 private:
  // A child must not inherit the lock from a thread that it does not have.
  BlockCache() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  int64_t allowance() const { return std::clamp<int64_t>(2 * peak_.bytes() - in_use_, 0, limit_); }

  /// Of equally good ranges it takes the latest, which the processor's caches may still hold.
  Pages cut_from_best_fit(int64_t size) {
    int best = -1;
    for (int i = 0; i < ranges_.size(); ++i) {
      if (ranges_[i].size >= size && (best < 0 || ranges_[i].size <= ranges_[best].size)) best = i;
    }
    if (best < 0) return {};
    const Pages found = ranges_[best];
    if (found.size == size) return remove(best);
    ranges_[best] = {found.begin + size, found.size - size};
    kept_ -= size;
    return {found.begin, size};
  }

  /// The oldest ranges go first, each from its end.
  void trim_to(int64_t bytes) {
    while (kept_ > bytes) {
      Pages& oldest = ranges_[0];
      const int64_t excess = in_whole_pages(kept_ - bytes);
      if (excess >= oldest.size) {
        unmap_pages(remove(0));
        continue;
      }
      oldest.size -= excess;
      kept_ -= excess;
      unmap_pages({oldest.end(), excess});
    }
  }

  Pages remove(int position) {
    const Pages pages = ranges_[position];
    ranges_.erase(position);
    kept_ -= pages.size;
    return pages;
  }

  std::mutex mutex_;
  SmallVector<Pages, kMostRanges> ranges_;  // The oldest is first.
  int64_t kept_ = 0;
  int64_t in_use_ = 0;
  int64_t limit_ = limit_from_environment().value_or(0);
  RecentPeak peak_;
};

// Made at load time, so that no fork can fall in the middle of its construction.
[[maybe_unused]] const BlockCache& eager_cache = BlockCache::instance();

constinit std::atomic<void (*)(int64_t)> other_trim(+[](int64_t /*kept_bytes*/) {});

}  // namespace

int64_t cache_limit() { return BlockCache::instance().limit(); }

void trim_with_block_cache(void (*trim)(int64_t)) { other_trim = trim; }

Pages map_pages(int64_t bytes) {
  const int64_t length = in_whole_pages(bytes);
  const int64_t slack = length >= kHugePage ? kHugePage : 0;
  void* mapping =
      mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return {};
  auto* start = static_cast<byte*>(mapping);
  if (slack == 0) return {start, length};
  // Trimmed at both ends: the last, partial huge page then takes only the small pages it needs.
  const int64_t head = align_up(mapping, kHugePage) - start;
  if (head > 0) munmap(start, head);
  start += head;
  munmap(start + length, slack - head);
  platform::ask_for_huge_pages(start, length);
  return {start, length};
}

void unmap_pages(Pages pages) noexcept { munmap(pages.begin, pages.size); }

Pages take_pages(int64_t bytes) { return BlockCache::instance().take(in_whole_pages(bytes)); }

void return_pages(Pages pages) noexcept { BlockCache::instance().put(pages); }

void check_cache_setting() {
  if (limit_from_environment()) return;
  fail<ValueError>(kSetting, " must be a number of bytes, such as 100000000, but is '",
                   std::getenv(kSetting), "'");  // NOLINT(concurrency-mt-unsafe)
}

void set_cache_limit(int64_t bytes) {
  if (bytes < 0) fail<ValueError>("the cache limit cannot be negative, but is ", bytes);
  BlockCache::instance().set_limit(bytes);
  other_trim.load()(bytes);
}

void release_memory() {
  BlockCache::instance().clear();
  other_trim.load()(0);
}

}  // namespace slicekit
