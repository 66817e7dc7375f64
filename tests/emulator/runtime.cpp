// cuda/runtime.hpp on the host.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <numeric>
#include <vector>

#include "core/text.hpp"
#include "emulator/launch.hpp"
#include "slicekit/array.hpp"

namespace slicekit::cuda {
namespace {

struct Memory {
  std::mutex mutex;
  std::map<void*, int64_t> mappings;
  std::atomic<int64_t> waits = 0;
};

Memory& memory() {
  static auto* const instance = new Memory;
  return *instance;
}

void protect(int access) {
  for (const auto& [start, bytes] : memory().mappings) mprotect(start, bytes, access);
}

}  // namespace

OnDevice::OnDevice() {
  memory().mutex.lock();
  protect(PROT_READ | PROT_WRITE);
}

OnDevice::~OnDevice() {
  protect(PROT_NONE);
  memory().mutex.unlock();
}

int64_t emulated_waits() { return memory().waits; }

int make_current(int /*ordinal*/) { return 0; }
void restore_current(int /*ordinal*/) {}

/// The block ends, as nearly as its alignment lets it, at a page that always faults.
std::shared_ptr<void> allocate_on_device(int64_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t usable = round_up(bytes + 1, page);
  void* start = mmap(nullptr, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail<MemoryError>("out of memory on the emulated GPU");
  const std::scoped_lock lock(memory().mutex);
  memory().mappings[start] = usable;
  return {static_cast<byte*>(start) + usable - round_up(bytes, 16), [=](void* /*block*/) {
            const std::scoped_lock unmapping(memory().mutex);
            memory().mappings.erase(start);
            munmap(start, usable + page);
          }};
}

std::shared_ptr<void> allocate_pinned(int64_t bytes) {
  return Array::empty({bytes}, DType::UInt8).owner();
}

void clear(void* dst, int64_t bytes) {
  const OnDevice scope;
  std::memset(dst, 0, bytes);
}

void copy_and_wait(void* dst, const void* src, int64_t bytes) {
  const OnDevice scope;
  std::memcpy(dst, src, bytes);
  wait_for_stream();
}

void follow_stream(void* /*stream*/) {}
void wait_for_stream() { ++memory().waits; }

void sort_pairs(const int64_t* keys, const int64_t* values, int64_t count, int64_t* sorted_keys,
                int64_t* sorted_values) {
  const OnDevice scope;
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [keys](int64_t i) { return keys[i]; });
  for (int64_t i = 0; i < count; ++i) {
    sorted_keys[i] = keys[order[i]];
    sorted_values[i] = values[order[i]];
  }
}

}  // namespace slicekit::cuda
