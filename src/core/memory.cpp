#include "core/memory.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "slicekit/resources.hpp"

namespace slicekit {
namespace {

// From this size malloc may return pages to the system on every free, and fault them in again.
constexpr int64_t kLargeBlock = 128 * KiB;
constexpr int64_t kMaxCachedBytes = 512 * MiB;
constexpr int kMaxCachedBlocks = 64;
constexpr int64_t kAddressSpace = int64_t{1} << 56;

/// Stands just before each block.
struct alignas(kCacheLine) Header {
  void* allocation;
  int64_t capacity;
  bool is_mapped;
  bool is_reusable;
};

Header* header_of(const void* block) { return static_cast<Header*>(const_cast<void*>(block)) - 1; }

byte* align_up(void* address, int64_t alignment) {
  return static_cast<byte*>(address) +
         (-reinterpret_cast<std::uintptr_t>(address) & (alignment - 1));
}

// malloc with slack is several times faster than aligned_alloc.
Header* allocate_small(int64_t bytes) {
  void* allocation = std::malloc(bytes + 2 * sizeof(Header));
  if (allocation == nullptr) return nullptr;
  return new (align_up(allocation, kCacheLine)) Header{allocation, bytes, false, false};
}

Header* map_large(int64_t bytes, Contents contents) {
  if (bytes > kAddressSpace) return nullptr;
  const int64_t length = round_up(bytes + int64_t{sizeof(Header)}, sysconf(_SC_PAGESIZE));
  const int64_t slack = length >= kHugePage ? kHugePage : 0;
  void* mapping =
      mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  auto* start = static_cast<byte*>(mapping);
  if (slack > 0) {
    // Trimmed at both ends: the last, partial huge page then takes only the small pages it needs.
    const int64_t head = align_up(mapping, kHugePage) - start;
    if (head > 0) munmap(start, head);
    start += head;
    munmap(start + length, slack - head);
#ifdef MADV_HUGEPAGE
    madvise(start, length, MADV_HUGEPAGE);
#endif
  }
  // Lazy blocks have few pages behind them, so they would only push useful ones out of the cache.
  const bool is_reusable = contents == Contents::Any && length <= kMaxCachedBytes;
  return new (start) Header{start, length - int64_t{sizeof(Header)}, true, is_reusable};
}

void unmap(Header* header) { munmap(header->allocation, header->capacity + sizeof(Header)); }

class BlockCache {
 public:
  // Never destroyed, because arrays may outlive every static object.
  static BlockCache& instance() {
    static auto* const cache = new BlockCache;
    return *cache;
  }

  /// The most recently used block that fits with little waste, or null.
  Header* take(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    for (int i = blocks_.size() - 1; i >= 0; --i) {
      const int64_t spare = blocks_[i]->capacity - bytes;
      if (spare >= 0 && spare <= bytes / 4) return remove(i);
    }
    return nullptr;
  }

  void put(Header* header) {
    const std::scoped_lock lock(mutex_);
    while (blocks_.size() == kMaxCachedBlocks || bytes_ + header->capacity > kMaxCachedBytes) {
      unmap(remove(0));
    }
    blocks_.push_back(header);
    bytes_ += header->capacity;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    while (!blocks_.empty()) unmap(remove(0));
  }

 private:
  // A child must not inherit the lock from a thread that it does not have.
  BlockCache() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  Header* remove(int position) {
    Header* header = blocks_[position];
    blocks_.erase(position);
    bytes_ -= header->capacity;
    return header;
  }

  std::mutex mutex_;
  SmallVector<Header*, kMaxCachedBlocks> blocks_;  // Oldest first.
  int64_t bytes_ = 0;
};

// Made at load time, so that no fork can fall in the middle of its construction.
[[maybe_unused]] const BlockCache& eager_cache = BlockCache::instance();

Header* allocate_header(int64_t bytes, Contents contents) {
  if (contents == Contents::Any) {
    if (bytes < kLargeBlock) return allocate_small(bytes);
    if (Header* cached = BlockCache::instance().take(bytes)) return cached;
  }
  if (Header* fresh = map_large(bytes, contents)) return fresh;
  release_memory();
  return map_large(bytes, contents);
}

}  // namespace

void* allocate_block(int64_t bytes, Contents contents) {
  Header* header = allocate_header(bytes, contents);
  if (header == nullptr) fail<MemoryError>("unable to allocate ", bytes, " bytes");
  return header + 1;
}

void free_block(void* block) noexcept {
  if (block == nullptr) return;
  Header* header = header_of(block);
  if (header->is_reusable) return BlockCache::instance().put(header);
  if (header->is_mapped) return unmap(header);
  std::free(header->allocation);
}

int64_t block_capacity(const void* block) { return header_of(block)->capacity; }

Array allocate_array(const Shape& shape, DType dtype, Contents contents) {
  const Strides strides = Array::contiguous_strides(shape, dtype);
  void* block = allocate_block(checked_size(shape, dtype) * dtype.size(), contents);
  return {block, dtype, shape, strides, Access::ReadWrite, {block, free_block}};
}

void release_memory() { BlockCache::instance().clear(); }

}  // namespace slicekit
