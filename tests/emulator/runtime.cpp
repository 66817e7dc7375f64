// cuda/runtime.hpp on the host.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>

#include "core/text.hpp"
#include "cuda/runtime.hpp"
#include "emulator/device.hpp"
#include "slicekit/array.hpp"

namespace slicekit::cuda {
namespace {

struct Memory {
  std::mutex mutex;
  std::map<void*, int64_t> mappings;
  emulator::Counts counts;
};

Memory& memory() {
  static auto* const instance = new Memory;
  return *instance;
}

void protect(int access) {
  for (const auto& [start, bytes] : memory().mappings) mprotect(start, bytes, access);
}

}  // namespace

emulator::Launch::Launch() {
  memory().mutex.lock();
  ++memory().counts.launches;
  protect(PROT_READ | PROT_WRITE);
}

emulator::Launch::~Launch() {
  protect(PROT_NONE);
  memory().mutex.unlock();
}

byte* emulator::locate(const void* address, int64_t /*bytes*/, bool /*is_write*/) {
  return static_cast<byte*>(const_cast<void*>(address));
}

emulator::Counts emulator::counts() {
  const std::scoped_lock lock(memory().mutex);
  return memory().counts;
}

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
  ++memory().counts.allocations;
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
  const emulator::Launch launch;
  std::memset(dst, 0, bytes);
}

void copy_and_wait(void* dst, const void* src, int64_t bytes) {
  const emulator::Launch launch;
  std::memcpy(dst, src, bytes);
  --memory().counts.launches;
  ++memory().counts.waits;
}

void follow_stream(void* /*stream*/) {}
void wait_for_stream() {
  const std::scoped_lock lock(memory().mutex);
  ++memory().counts.waits;
}

int multiprocessors() { return 2; }

Readback::Readback() : slot_(new int64_t(0)) {}
Readback::~Readback() { delete slot_; }

int64_t Readback::wait() {
  has_waited_ = true;
  wait_for_stream();
  return *slot_;
}

}  // namespace slicekit::cuda
