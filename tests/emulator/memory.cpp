// The emulator's memory. A block on a GPU has an address that the host cannot use, and that is
// never given out again, so each access goes through `locate`, which checks its bounds and its
// order.
#include <cstdlib>
#include <cstring>
#include <map>

#include "core/text.hpp"
#include "emulator/state.hpp"
#include "slicekit/device.hpp"

namespace slicekit::cuda::emulator {
namespace {

constexpr int kPinned = -1;
constexpr int64_t kAlignment = 256;
constexpr int64_t kLargestBlock = int64_t{1} << 36;
constexpr int kGarbage = 0xa5;

struct Block {
  bool holds(std::uintptr_t address, int64_t bytes) const {
    return address - begin <= size && address - begin + bytes <= size;
  }

  std::uintptr_t begin = 0;
  std::uintptr_t size = 0;
  byte* memory = nullptr;
  int gpu = kPinned;
  Clock written{};
  Clock read{};  ///< Since it was last written.
};

struct Memory {
  std::map<std::uintptr_t, Block> blocks;
  std::uintptr_t next_address = std::uintptr_t{3} << 60;
  Stream* running = nullptr;

  /// For reads and for writes, some blocks that the running kernel has been checked against.
  std::array<std::array<const Block*, 4>, 2> checked{};
};

Memory& memory() {
  static auto* const instance = new Memory;
  return *instance;
}

Block* block_at(const void* pointer, int64_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  auto found = memory().blocks.upper_bound(address);
  if (found == memory().blocks.begin()) return nullptr;
  return (--found)->second.holds(address, bytes) ? &found->second : nullptr;
}

Block& valid_block_at(const void* address, int64_t bytes) {
  if (Block* block = block_at(address, bytes)) return *block;
  report(joined(bytes, " bytes at ", reinterpret_cast<std::uintptr_t>(address),
                " are not within a block of the GPU's that is still allocated"));
}

/// `action` is "reads", "writes" or "frees".
void note_use(Block& block, const Stream& stream, std::string_view action) {
  if (block.gpu == kPinned) return;
  const auto fault = [&](const auto&... parts) {
    report(joined("stream ", stream.number, " ", action, " a block of ", block.size, " bytes ",
                  parts...));
  };
  if (block.gpu != stream.gpu) fault("on another GPU");
  if (!stream.clock.follows(block.written)) fault("that another may still be writing");
  if (action == "reads") return block.read.set(stream.number, stream.clock[stream.number]);
  if (!stream.clock.follows(block.read)) fault("that another may still be reading");
  block.read = block.written = {};
  block.written.set(stream.number, stream.clock[stream.number]);
}

/// For a copy, either end of which may be the host's own memory.
byte* host_address(const void* pointer, int64_t bytes, const Stream& stream, const char* action) {
  if (bytes == 0 || block_at(pointer, 0) == nullptr)
    return static_cast<byte*>(const_cast<void*>(pointer));
  Block& block = valid_block_at(pointer, bytes);
  note_use(block, stream, action);
  return block.memory + (reinterpret_cast<std::uintptr_t>(pointer) - block.begin);
}

/// Null if the host has too little memory.
Block* add_block(size_t bytes, int gpu) {
  if (bytes > kLargestBlock) return nullptr;
  const auto size = static_cast<int64_t>(bytes);
  void* host = std::aligned_alloc(kAlignment, round_up(size, kAlignment));
  if (host == nullptr) return nullptr;
  std::memset(host, kGarbage, size);
  const std::uintptr_t begin = gpu == kPinned ? reinterpret_cast<std::uintptr_t>(host)
                                              : (memory().next_address += 2 * kLargestBlock);
  return &(memory().blocks[begin] = {begin, static_cast<std::uintptr_t>(size),
                                     static_cast<byte*>(host), gpu});
}

cudaError_t give(const Block* block, void** address) {
  if (block == nullptr) return failure(cudaErrorMemoryAllocation);
  *address = reinterpret_cast<void*>(block->begin);  // NOLINT(performance-no-int-to-ptr)
  return cudaSuccess;
}

cudaError_t remove(const Block& block) {
  std::free(block.memory);
  memory().blocks.erase(std::uintptr_t{block.begin});
  memory().checked = {};
  return cudaSuccess;
}

}  // namespace

Launch::Launch() {
  state().mutex.lock();
  ++state().counts.launches;
  memory().running = &step(StreamScope::current());
  memory().checked = {};
}

Launch::~Launch() {
  memory().running = nullptr;
  state().mutex.unlock();
}

byte* locate(const void* pointer, int64_t bytes, bool is_write) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  auto& checked = memory().checked[is_write ? 1 : 0];
  for (const Block* block : checked) {
    if (block != nullptr && block->holds(address, bytes))
      return block->memory + (address - block->begin);
  }
  Block& block = valid_block_at(pointer, bytes);
  note_use(block, *memory().running, is_write ? "writes" : "reads");
  checked = {&block, checked[0], checked[1], checked[2]};
  return block.memory + (address - block.begin);
}

}  // namespace slicekit::cuda::emulator

using namespace slicekit::cuda::emulator;

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  const std::scoped_lock lock(state().mutex);
  note_unsafe_call();
  *pool = nullptr;
  return cudaSuccess;
}

// A block goes back to the host as soon as it is freed, so there is never anything to keep.
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, unsigned /*name*/, void* /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t /*pool*/, size_t /*kept_bytes*/) { return cudaSuccess; }

cudaError_t cudaMallocFromPoolAsync(void** address, size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t handle) {
  const std::scoped_lock lock(state().mutex);
  const Stream& stream = step(handle);
  if (!stream.is_capturing) note_unsafe_call();
  ++state().counts.allocations;
  state().counts.bytes += static_cast<int64_t>(bytes);
  Block* block = add_block(bytes, stream.gpu);
  if (block != nullptr) note_use(*block, stream, "writes");
  return give(block, address);
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t handle) {
  const std::scoped_lock lock(state().mutex);
  const Stream& stream = step(handle);
  if (!stream.is_capturing) note_unsafe_call();
  Block& block = valid_block_at(address, 1);
  note_use(block, stream, "frees");
  return remove(block);
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned /*flags*/) {
  const std::scoped_lock lock(state().mutex);
  current_gpu();
  note_unsafe_call();
  return give(add_block(bytes, kPinned), address);
}

cudaError_t cudaFreeHost(void* address) {
  const std::scoped_lock lock(state().mutex);
  current_gpu();
  note_unsafe_call();
  return remove(valid_block_at(address, 1));
}

cudaError_t cudaMemsetAsync(void* dst, int value, size_t bytes, cudaStream_t handle) {
  const slicekit::StreamScope scope(handle);
  const Launch launch;
  if (bytes > 0) std::memset(locate(dst, static_cast<int64_t>(bytes), true), value, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t bytes, unsigned /*kind*/,
                            cudaStream_t handle) {
  const std::scoped_lock lock(state().mutex);
  const Stream& stream = step(handle);
  const auto count = static_cast<int64_t>(bytes);
  const slicekit::byte* from = host_address(src, count, stream, "reads");
  if (count > 0) std::memcpy(host_address(dst, count, stream, "writes"), from, bytes);
  return cudaSuccess;
}
