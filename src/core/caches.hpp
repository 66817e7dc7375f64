#pragma once

#include <cstdint>

// What `set_cache_limit` and `release_memory` mean for memory that is kept outside the block cache.
namespace slicekit {

/// The most freed bytes that a cache may keep.
std::int64_t cache_limit();

/// From now on `trim` is called with the bytes that may stay, whenever the limit changes or memory
/// is released. There is room for one such function, the GPU's.
void trim_with_block_cache(void (*trim)(std::int64_t kept_bytes));

}  // namespace slicekit
