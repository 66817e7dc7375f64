#pragma once

namespace slicekit {

/// The most threads that one call may use, from 1 to 1024. Until this is called, the limit is
/// OpenMP's, which `OMP_NUM_THREADS` sets.
void set_num_threads(int count);
int get_num_threads();

/// Returns the cached blocks to the system. Large results are taken from a cache of at most
/// 512 MiB, because fresh pages cost more than copying into them.
void release_memory();

}  // namespace slicekit
