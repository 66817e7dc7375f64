#pragma once

#include <cstdint>

namespace slicekit {

/// The most threads that one call may use, from 1 to 1024. Until this is called, the limit is
/// OpenMP's, which `OMP_NUM_THREADS` sets.
void set_num_threads(int count);
int get_num_threads();

/// Large results reuse freed memory, because fresh pages cost more than copying into them. What is
/// in use and what is kept come to at most twice the recent peak of the first. This also limits
/// what is kept, to `bytes`; 0 keeps none. Until it is called, the limit is the number in the
/// environment variable `SLICEKIT_CACHE_LIMIT`, or else 512 MiB. Throws ValueError for a negative
/// number.
void set_cache_limit(std::int64_t bytes);

/// Returns all the freed memory that is kept to the system.
void release_memory();

}  // namespace slicekit
