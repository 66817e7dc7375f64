#include "binding/gpu_call.hpp"

#include <algorithm>
#include <vector>

#include "binding/gpu_arrays.hpp"
#include "core/gpu_caller.hpp"
#include "core/layout.hpp"
#include "cuda/backend.hpp"

namespace slicekit::python {
namespace {

thread_local GpuCall* innermost = nullptr;

/// The classes whose arrays have been seen on a GPU, the latest first. The GIL guards them.
std::vector<const Producer*>& seen_libraries() {
  static auto& libraries = *new std::vector<const Producer*>;
  return libraries;
}

void* current_stream_of(const Producer* library, Device device) {
  void* stream = nullptr;
  if (library == nullptr || !library->has_stream) return stream;
  if (library->table == nullptr)
    return PyLong_AsVoidPtr(bridge("gpus", "current_stream")(library->type, device.ordinal).ptr());
  if (library->table->current_work_stream(kDLCUDA, device.ordinal, &stream) != 0)
    nb::raise_python_error();
  return stream;
}

/// The library that is capturing a graph, or else the latest that has a stream. Null for none.
const Producer* library_for_tensors(Device device) {
  const GpuCall plain(device, nullptr);
  const Producer* latest = nullptr;
  for (const Producer* library : std::vector(seen_libraries())) {  // Python may change them.
    if (!library->has_stream) continue;
    if (cuda::use(device)->is_capturing(current_stream_of(library, device))) return library;
    if (latest == nullptr) latest = library;
  }
  return latest;
}

class PythonGpuCaller final : public GpuCaller {
 public:
  std::shared_ptr<void> enter(Device device) const override {
    if (GpuCall::active_on(device) != nullptr) return nullptr;
    const HeldGil gil;
    return std::make_shared<GpuCall>(device, library_for_tensors(device), GpuCall::Memory::Lasting);
  }

  std::shared_ptr<void> allocate(const Shape& shape, DType dtype) const override {
    return innermost->allocate(shape, dtype);
  }

  void block(FunctionRef<void()> wait) const override {
    Gil gil;
    if (holds_gil()) gil.release();
    wait();
  }
};

}  // namespace

void become_gpu_caller() {
  static constexpr PythonGpuCaller kCaller;
  set_gpu_caller(kCaller);
}

void note_gpu_array(const Producer& library, Device device) {
  std::vector<const Producer*>& seen = seen_libraries();
  if (seen.empty() || seen.front() != &library) {
    std::erase(seen, &library);
    seen.insert(seen.begin(), &library);
  }
  // A convention or a program meets its operands only after its call has begun.
  GpuCall* call = GpuCall::active_on(device);
  if (call != nullptr && call->uses_tensors()) call->join(&library);
}

GpuCall::GpuCall(Device device, void* stream)
    : device_(device), stream_(stream), scope_(stream), outer_(std::exchange(innermost, this)) {}

GpuCall::GpuCall(Device device, const Producer* library, Memory memory)
    : GpuCall(device, current_stream_of(library, device)) {
  library_ = library;
  memory_ = memory;
  if (memory != Memory::Scratch) join_tensors();
}

GpuCall::~GpuCall() {
  if (uses_tensors_ || must_wait_ || !followers_.empty()) {
    try {
      const cuda::GpuScope gpu(device_);
      for (void* follower : followers_) gpu->order(stream_, follower);
      if (const auto home = gpu->home_stream(); home && uses_tensors_) gpu->order(stream_, *home);
      if (must_wait_) gpu->wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // Only a broken GPU fails here, and it fails each later call too.
    }
  }
  innermost = outer_;
}

GpuCall* GpuCall::active_on(Device device) {
  return innermost != nullptr && innermost->device_ == device ? innermost : nullptr;
}

void GpuCall::join(const Producer* library) {
  if (library == nullptr) return join_tensors();
  if (library != library_) follow(current_stream_of(library, device_));
  if (library->has_stream) return;
  cuda::use(device_)->check_can_wait();
  must_wait_ = true;
}

void GpuCall::join_tensors() {
  if (std::exchange(uses_tensors_, true)) return;
  for (const Producer* library : std::vector(seen_libraries())) {
    if (library != library_) follow(current_stream_of(library, device_));
  }
  const cuda::GpuScope gpu(device_);
  if (const auto home = gpu->home_stream()) gpu->order(*home, stream_);
}

void GpuCall::follow(void* stream) {
  if (stream == stream_) return;
  cuda::use(device_)->order(stream, stream_);
  if (!std::ranges::contains(followers_, stream)) followers_.push_back(stream);
}

std::shared_ptr<void> GpuCall::allocate(const Shape& shape, DType dtype) const {
  if (memory_ == Memory::Scratch) return nullptr;
  const cuda::GpuScope gpu(device_);
  // A library that captures a graph keeps the memory that the graph uses for as long as it lives.
  if (library_ != nullptr && (memory_ == Memory::Library || gpu->is_capturing(stream_))) {
    std::shared_ptr<void> block = allocate_in_library(*library_, device_, shape, dtype);
    if (block.use_count() > 0) return block;
  }
  return gpu->allocate_lasting(checked_size(shape, dtype) * dtype.size());
}

void wait_for_tensors(Device device) noexcept try {
  // The default stream follows each call on tensors, but only once that has ended.
  if (GpuCall::active_on(device) != nullptr) cuda::use(device)->wait();
  const GpuCall plain(device, nullptr);
  cuda::use(device)->wait();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its callers are deleters.
}

}  // namespace slicekit::python
