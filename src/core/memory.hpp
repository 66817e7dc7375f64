#pragma once

#include "core/basics.hpp"
#include "slicekit/array.hpp"

namespace slicekit {

inline constexpr int64_t kHugePage = 2 * MiB;

enum class Contents : std::uint8_t {
  Any,
  /// Fresh pages, which cost nothing until they are used: for large results that stay mostly zero.
  LazyZeros,
};

/// Memory aligned to a cache line. Large blocks come from a bounded cache, and sit on huge pages.
/// Throws MemoryError.
void* allocate_block(int64_t bytes, Contents contents = Contents::Any);

/// Takes a block from `allocate_block`, or null.
void free_block(void* block) noexcept;

/// The bytes that a block can hold.
int64_t block_capacity(const void* block);

/// A C-contiguous array that owns a block.
Array allocate_array(const Shape& shape, DType dtype, Contents contents);

}  // namespace slicekit
