// The GPU's memory and pinned memory.
#include <algorithm>
#include <vector>

#include "core/caches.hpp"
#include "core/gpu_caller.hpp"
#include "cuda/runtime.hpp"
#include "cuda/runtime_calls.hpp"
#include "cuda/runtime_driver.hpp"

namespace slicekit::cuda {
namespace {

/// For a deleter, which may run on any thread.
class ContextScope : Immovable {
 public:
  explicit ContextScope(void* context) : before_(driver::current_context()) {
    if (context != before_) driver::set_current_context(context);
  }
  ~ContextScope() {
    if (driver::current_context() != before_) driver::set_current_context(before_);
  }

 private:
  void* before_;
};

void trim_pools(int64_t kept_bytes);

/// One GPU's. The default pool would return its memory to the driver at every wait, and its
/// settings belong to the whole process.
class Pool {
 public:
  explicit Pool(int ordinal) {
    const RelaxedCapture relaxed;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = ordinal;
    check(cudaMemPoolCreate(&pool_, &properties));
    check(cudaStreamCreateWithFlags(&home_, cudaStreamNonBlocking));
    keep_up_to_limit();
    trim_with_block_cache(trim_pools);
  }

  cudaStream_t home() const { return home_; }

  void* allocate(int64_t bytes) {
    if (held_bytes_ >= kMostHeldBytes && !is_capturing(current_stream())) wait_and_free_held();
    const RelaxedCapture relaxed;
    void* block = nullptr;
    check(cudaMallocFromPoolAsync(&block, std::max<int64_t>(bytes, 1), pool_, current_stream()));
    return block;
  }

  /// Keeps a block that unknown streams may still be using. Waiting for them here could spoil a
  /// capture, so blocks are gathered, and a later allocation waits once for all.
  void hold(void* block, int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    held_.push_back(block);
    held_bytes_ += std::max(bytes, kMostHeldBytes / kMostHeldBlocks);
  }

  /// The pool can only return blocks whose frees the host knows to be over. Nothing fails
  /// here, because a forked child that cannot use CUDA may still release its own memory.
  void trim(int64_t kept_bytes) {
    const ContextScope scope(context_);
    wait_and_free_held();
    keep_up_to_limit();
    ignore(cudaMemPoolTrimTo(pool_, kept_bytes));
  }

  std::atomic<int64_t> lasting_blocks = 0;

 private:
  static constexpr int64_t kMostHeldBytes = 64 * MiB;
  static constexpr int64_t kMostHeldBlocks = 256;

  void keep_up_to_limit() {
    auto limit = static_cast<std::uint64_t>(cache_limit());
    ignore(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &limit));
  }

  void wait_and_free_held() {
    std::vector<void*> blocks;
    {
      const std::scoped_lock lock(mutex_);
      blocks.swap(held_);
      held_bytes_ = 0;
    }
    gpu_caller().block([&] {
      if (const cudaError_t status = cudaDeviceSynchronize()) {
        for (void* block : blocks) hold(block, 0);
        return ignore(status);
      }
      for (void* block : blocks) ignore(cudaFreeAsync(block, home_));
      if (!blocks.empty()) ignore(cudaStreamSynchronize(home_));
    });
  }

  void* context_ = driver::current_context();
  cudaMemPool_t pool_ = nullptr;
  cudaStream_t home_ = nullptr;
  std::mutex mutex_;
  std::vector<void*> held_;
  std::atomic<int64_t> held_bytes_ = 0;
};

constinit PerGpu<Pool> pools;

void trim_pools(int64_t kept_bytes) {
  for (int ordinal = 0; ordinal < PerGpu<Pool>::kMostGpus; ++ordinal) {
    if (Pool* pool = pools.find(ordinal)) pool->trim(kept_bytes);
  }
}

struct FreeToPool {
  void operator()(void* block) const {
    if (stream == pool->home()) --pool->lasting_blocks;
    if (is_exported) return pool->hold(block, bytes);
    const ContextScope scope(context);  // The default stream means the current context's.
    const RelaxedCapture relaxed;
    ignore(cudaFreeAsync(block, stream));
  }

  Pool* pool;
  cudaStream_t stream;
  int64_t bytes;
  void* context = driver::current_context();
  bool is_exported = false;
};

}  // namespace

std::shared_ptr<void> allocate_on_device(int64_t bytes) {
  Pool& pool = pools[current_ordinal()];
  return {pool.allocate(bytes), FreeToPool{&pool, current_stream(), bytes}};
}

std::shared_ptr<void> allocate_lasting(int64_t bytes) {
  Pool& pool = pools[current_ordinal()];
  void* block = pool.allocate(bytes);
  ++pool.lasting_blocks;
  return {block, FreeToPool{&pool, pool.home(), bytes}};
}

std::optional<void*> home_stream() {
  const Pool* pool = pools.find(current_ordinal());
  if (pool == nullptr || pool->lasting_blocks == 0) return std::nullopt;
  return pool->home();
}

void note_export(const std::shared_ptr<void>& block) {
  if (auto* deleter = std::get_deleter<FreeToPool>(block)) deleter->is_exported = true;
}

// CUDA may wait for the GPU both to pin memory and to free it.
std::shared_ptr<void> allocate_pinned(int64_t bytes) {
  void* memory = nullptr;
  const RelaxedCapture relaxed;
  gpu_caller().block(
      [&] { check(cudaHostAlloc(&memory, std::max<int64_t>(bytes, 1), cudaHostAllocPortable)); });
  return {memory, [context = driver::current_context()](void* block) {
            const ContextScope scope(context);
            const RelaxedCapture relaxed_here;
            gpu_caller().block([&] { ignore(cudaFreeHost(block)); });
          }};
}

}  // namespace slicekit::cuda
