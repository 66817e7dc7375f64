#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>

#include "core/layout.hpp"
#include "slicekit/slicekit.hpp"

namespace slicekit::testing {

/// A C-contiguous array whose first or last byte lies next to a page that faults on any access.
/// Sanitizers do not see masked vector loads and stores; the page does.
inline Array guarded(const Shape& shape, DType dtype, bool guard_follows) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t bytes = checked_size(shape, dtype) * dtype.size();
  const int64_t usable = round_up(bytes, page);
  void* mapping = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  byte* first = static_cast<byte*>(mapping) + page;
  mprotect(first, usable, PROT_READ | PROT_WRITE);
  const std::shared_ptr<void> owner(mapping,
                                    [=](void* start) { munmap(start, usable + 2 * page); });
  return {guard_follows ? first + usable - bytes : first,
          dtype,
          shape,
          Array::contiguous_strides(shape, dtype),
          Access::ReadWrite,
          owner};
}

}  // namespace slicekit::testing
