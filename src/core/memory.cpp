#include "core/memory.hpp"

#include <cstdlib>
#include <cstring>

#include "core/caches.hpp"
#include "core/layout.hpp"
#include "core/platform.hpp"
#include "core/text.hpp"
#include "slicekit/resources.hpp"

namespace slicekit {
namespace {

// From this size malloc may return pages to the system on every free, and fault them in again.
constexpr int64_t kLargeBlock = 128 * KiB;
// From this size the small pages at the ends of malloc's block cost next to nothing.
constexpr int64_t kHugeBlock = 256 * MiB;
constexpr int64_t kAddressSpace = int64_t{1} << 56;

/// Stands just before each block.
struct alignas(kCacheLine) Header {
  void* allocation;
  int64_t capacity;
  bool is_mapped;
  bool is_reusable;
  Allocator host{};  ///< Empty unless the block is the host's.
};

constexpr int64_t kSlack = 2 * sizeof(Header);

constinit Allocator host_allocator{};

Header* header_of(const void* block) { return static_cast<Header*>(const_cast<void*>(block)) - 1; }

// malloc with slack is several times faster than aligned_alloc.
Header* allocate_by_malloc(int64_t bytes) {
  void* allocation = std::malloc(bytes + kSlack);
  if (allocation == nullptr) return nullptr;
  return new (align_up(allocation, kCacheLine)) Header{allocation, bytes, false, false};
}

Header* allocate_from_host(int64_t bytes, Contents contents) {
  const Allocator host = host_allocator;
  void* allocation = bytes > kAddressSpace ? nullptr : host.allocate(host.context, bytes + kSlack);
  if (allocation == nullptr) return nullptr;
  auto* header =
      new (align_up(allocation, kCacheLine)) Header{allocation, bytes, false, false, host};
  if (contents == Contents::LazyZeros) std::memset(static_cast<void*>(header + 1), 0, bytes);
  return header;
}

/// The cache would not keep such a block, but a malloc that the user has tuned or replaced may.
Header* allocate_beyond_cache(int64_t bytes) {
  Header* header = allocate_by_malloc(bytes);
  if (header != nullptr)
    platform::ask_for_huge_pages(align_up(header, kHugePage), (bytes / kHugePage - 1) * kHugePage);
  return header;
}

Header* allocate_large(int64_t bytes, Contents contents) {
  if (bytes > kAddressSpace) return nullptr;
  // Lazy blocks may have few pages behind them, and would only push useful ones out of the cache.
  const bool is_reusable = contents == Contents::Any;
  if (is_reusable && bytes > kHugeBlock && is_never_cached(bytes))
    return allocate_beyond_cache(bytes);
  const Pages pages = (is_reusable ? take_pages : map_pages)(bytes + int64_t{sizeof(Header)});
  if (pages.size == 0) return nullptr;
  return new (pages.begin)
      Header{pages.begin, pages.size - int64_t{sizeof(Header)}, true, is_reusable};
}

Header* allocate_header(int64_t bytes, Contents contents) {
  if (host_allocator.allocate != nullptr) return allocate_from_host(bytes, contents);
  if (contents == Contents::Any && bytes < kLargeBlock) return allocate_by_malloc(bytes);
  if (Header* header = allocate_large(bytes, contents)) return header;
  release_memory();
  return allocate_large(bytes, contents);
}

}  // namespace

void set_allocator(const Allocator& allocator) {
  if ((allocator.allocate == nullptr) != (allocator.deallocate == nullptr))
    fail<ValueError>("an allocator needs both allocate and deallocate");
  host_allocator = allocator;
}

bool is_never_cached(int64_t bytes) {
  return host_allocator.allocate == nullptr && bytes > cache_limit();
}

void* allocate_block(int64_t bytes, Contents contents) {
  Header* header = allocate_header(bytes, contents);
  if (header == nullptr) fail<MemoryError>("unable to allocate ", bytes, " bytes");
  return header + 1;
}

void free_block(void* block) noexcept {
  if (block == nullptr) return;
  Header* header = header_of(block);
  if (const Allocator host = header->host; host.deallocate != nullptr)
    return host.deallocate(host.context, header->allocation, header->capacity + kSlack);
  if (!header->is_mapped) return std::free(header->allocation);
  const Pages pages{static_cast<byte*>(header->allocation),
                    header->capacity + int64_t{sizeof(Header)}};
  (header->is_reusable ? return_pages : unmap_pages)(pages);
}

int64_t block_capacity(const void* block) { return header_of(block)->capacity; }

Array allocate_array(const Shape& shape, DType dtype, Contents contents) {
  const Strides strides = Array::contiguous_strides(shape, dtype);
  void* block = allocate_block(checked_size(shape, dtype) * dtype.size(), contents);
  return {block, dtype, shape, strides, Access::ReadWrite, {block, free_block}};
}

}  // namespace slicekit
