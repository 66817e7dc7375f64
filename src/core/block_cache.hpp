#pragma once

#include "core/basics.hpp"

// Pages from the system, and the cache that keeps freed ones. It cuts a large range to serve a
// smaller request and joins neighbours again, so results of changing sizes share the same memory.
namespace slicekit {

inline constexpr int64_t kHugePage = 2 * MiB;

/// Whole pages.
struct Pages {
  byte* end() const { return begin + size; }

  byte* begin = nullptr;
  int64_t size = 0;
};

/// Fresh zeros, on huge pages if they are that many; empty if the system has none.
Pages map_pages(int64_t bytes);
void unmap_pages(Pages pages) noexcept;

/// The same through the cache, with any contents.
Pages take_pages(int64_t bytes);
void return_pages(Pages pages) noexcept;

/// Throws ValueError if `SLICEKIT_CACHE_LIMIT` is set to anything but a number of bytes.
void check_cache_setting();

}  // namespace slicekit
