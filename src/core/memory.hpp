#pragma once

#include <vector>

#include "core/block_cache.hpp"
#include "slicekit/array.hpp"

namespace slicekit {

enum class Contents : std::uint8_t {
  Any,
  /// Fresh pages, which cost nothing until they are used and come filled with zeros.
  LazyZeros,
};

/// True if a block of this size would have fresh pages whatever its contents.
bool is_never_cached(int64_t bytes);

/// Memory aligned to a cache line. Large blocks sit on huge pages, and come from a bounded cache,
/// or from malloc if they are huge and would not be kept. Throws MemoryError.
void* allocate_block(int64_t bytes, Contents contents = Contents::Any);

/// Takes a block from `allocate_block`, or null.
void free_block(void* block) noexcept;

/// The bytes that a block can hold.
int64_t block_capacity(const void* block);

/// A C-contiguous array that owns a block.
Array allocate_array(const Shape& shape, DType dtype, Contents contents);

template <class T>
struct BlockAllocator {
  using value_type = T;

  T* allocate(size_t count) { return static_cast<T*>(allocate_block(count * sizeof(T))); }
  void deallocate(T* block, size_t /*count*/) noexcept { free_block(block); }

  /// Elements that are given no value are not initialised.
  template <class... Value>
  void construct(T* place, const Value&... value) {
    if constexpr (sizeof...(value) > 0) std::construct_at(place, value...);
  }

  friend bool operator==(BlockAllocator, BlockAllocator) = default;
};

/// A temporary of plain values, which reuses freed memory as results do.
template <class T>
using Scratch = std::vector<T, BlockAllocator<T>>;

}  // namespace slicekit
