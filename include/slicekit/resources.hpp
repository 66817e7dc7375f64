#pragma once

#include <cstddef>
#include <cstdint>

namespace slicekit {

/// The most threads that one call may use, from 1 to 1024. Until this is called, the limit is
/// that of the host's pool, or else OpenMP's, which `OMP_NUM_THREADS` sets.
void set_num_threads(int count);
int get_num_threads();

/// A host's own threads. `parallel_for` calls `task(job, i)` once for each `i` below `count`, on
/// any threads and in any order, and returns when all have. `count` is at most `threads`. No task
/// throws, waits for another or calls `parallel_for`.
struct ThreadPool {
  void (*parallel_for)(void* context, int count, void (*task)(void* job, int index), void* job);
  void* context;
  int threads;
};

/// From now on, all work that is shared goes to this pool; `{}` goes back to OpenMP. It must not be
/// called while another call runs. Throws ValueError unless there are from 1 to 1024 threads.
void set_thread_pool(const ThreadPool& pool);

/// A host's own memory. `allocate` returns null if there is none, and needs no more alignment than
/// malloc's. Both may be called from any thread, and `deallocate` must not throw.
struct Allocator {
  void* (*allocate)(void* context, std::size_t bytes);
  void (*deallocate)(void* context, void* block, std::size_t bytes);
  void* context;
};

/// From now on, results and temporaries on the CPU come from this allocator, and none is kept for
/// reuse; `{}` goes back to slicekit's own. Each block returns to the allocator that it came from.
/// Shapes, plans and lists of work still use `new`. It must not be called while another call runs.
/// Throws ValueError if only one of the functions is null.
void set_allocator(const Allocator& allocator);

/// Large results reuse freed memory, because fresh pages cost more than copying into them. What is
/// in use and what is kept come to at most twice the recent peak of the first. This also limits
/// what is kept, to `bytes`; 0 keeps none. Until it is called, the limit is the number in the
/// environment variable `SLICEKIT_CACHE_LIMIT`, or else 512 MiB. Throws ValueError for a negative
/// number.
void set_cache_limit(std::int64_t bytes);

/// Returns all the freed memory that is kept to the system.
void release_memory();

}  // namespace slicekit
