// The emulator's contexts, streams, events and graph capture.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "core/text.hpp"
#include "cuda/runtime_driver.hpp"
#include "emulator/state.hpp"

struct CUevent_st {  // NOLINT(readability-identifier-naming)
  slicekit::cuda::emulator::Clock clock;
  bool is_captured = false;
};

namespace slicekit::cuda {
namespace emulator {
namespace {

/// A context is the address of its GPU's flag in `State::has_context`.
thread_local bool* context = nullptr;
thread_local cudaError_t last_error = cudaSuccess;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

int gpu_of_context() { return static_cast<int>(context - state().has_context.data()); }

bool is_any_capturing() { return std::ranges::any_of(state().streams, &Stream::is_capturing); }

bool is_barred(const Stream& stream) {
  return stream.number < kGpus && std::ranges::any_of(
                                      state().streams,
                                      [&](const Stream& other) {
                                        return other.is_blocking && other.is_capturing &&
                                               other.gpu == stream.gpu;
                                      });
}

cudaError_t spoil_capture() {
  state().is_capture_spoiled = true;
  return failure(cudaErrorStreamCaptureInvalidated);
}

void count_wait() {
  ++state().counts.waits;
  if (state().holds_lock != nullptr) state().waits_with_lock += state().holds_lock();
}

}  // namespace

State& state() {
  static State* const instance = [] {
    auto* made = new State;
    for (int gpu = 0; gpu < kGpus; ++gpu) made->streams.push_back({gpu, gpu});
    return made;
  }();
  return *instance;
}

void report(const std::string& fault) {
  std::fprintf(stderr, "The emulated GPU found a fault: %s\n", fault.c_str());
  std::abort();
}

int current_gpu() {
  if (context == nullptr) driver::set_current_context(driver::primary_context(0));
  return gpu_of_context();
}

Stream& stream_for(const void* handle) {
  constexpr std::uintptr_t kLegacyHandle = 1;
  if (reinterpret_cast<std::uintptr_t>(handle) <= kLegacyHandle)
    return state().streams[current_gpu()];
  auto& stream = *static_cast<Stream*>(const_cast<void*>(handle));
  if (stream.is_destroyed)
    report(joined("stream ", stream.number, " is used after its destruction"));
  return stream;
}

Stream& step(const void* handle) {
  Stream& stream = stream_for(handle);
  if (stream.gpu != current_gpu())
    report(joined("a stream of GPU ", stream.gpu, " is used on GPU ", current_gpu()));
  if (is_barred(stream)) spoil_capture();
  stream.clock.follow(state().host);
  stream.clock.set(stream.number, stream.clock[stream.number] + 1);
  return stream;
}

void note_unsafe_call() {
  if (capture_mode != cudaStreamCaptureModeRelaxed && is_any_capturing()) spoil_capture();
}

cudaError_t failure(cudaError_t error) { return last_error = error; }

Counts counts() {
  const std::scoped_lock lock(state().mutex);
  return state().counts;
}

}  // namespace emulator

void* driver::current_context() noexcept { return emulator::context; }

void driver::set_current_context(void* context) noexcept {
  emulator::context = static_cast<bool*>(context);
}

void* driver::primary_context(int ordinal) {
  const std::scoped_lock lock(emulator::state().mutex);
  return &(emulator::state().has_context.at(ordinal) = true);
}

}  // namespace slicekit::cuda

using namespace slicekit::cuda::emulator;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidDevice ? "invalid device ordinal" : "the capture is spoiled";
}

cudaError_t cudaGetDevice(int* ordinal) {
  *ordinal = context == nullptr ? 0 : gpu_of_context();
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, unsigned /*attribute*/, int ordinal) {
  *value = 2;  // Multiprocessors.
  return ordinal < kGpus ? cudaSuccess : failure(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceSynchronize() {
  const std::scoped_lock lock(state().mutex);
  if (is_any_capturing()) return spoil_capture();
  for (const Stream& stream : state().streams) {
    if (stream.gpu == current_gpu()) state().host.follow(stream.clock);
  }
  count_wait();
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const std::scoped_lock lock(state().mutex);
  state().streams.push_back(
      {static_cast<int>(state().streams.size()), current_gpu(), flags != cudaStreamNonBlocking});
  *stream = reinterpret_cast<cudaStream_t>(&state().streams.back());
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::scoped_lock lock(state().mutex);
  stream_for(stream).is_destroyed = true;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  const std::scoped_lock lock(state().mutex);
  const Stream& stream = stream_for(handle);
  if (stream.is_capturing || is_barred(stream)) return spoil_capture();
  note_unsafe_call();
  state().host.follow(stream.clock);
  count_wait();
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned /*flags*/) {
  const std::scoped_lock lock(state().mutex);
  Stream& stream = stream_for(handle);
  if (stream.is_capturing != event->is_captured || is_barred(stream)) return spoil_capture();
  stream.clock.follow(event->clock);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  const std::scoped_lock lock(state().mutex);
  const Stream& stream = step(handle);
  *event = {stream.clock, stream.is_capturing};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

// Captured work is done at once, and never again. It counts as following all earlier work, and as
// being waited for at the end, because the order of a graph's launch is its owner's to arrange.
cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode /*mode*/) {
  const std::scoped_lock lock(state().mutex);
  Stream& stream = stream_for(handle);
  for (const Stream& other : state().streams) stream.clock.follow(other.clock);
  stream.is_capturing = true;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  const std::scoped_lock lock(state().mutex);
  Stream& stream = stream_for(handle);
  stream.is_capturing = false;
  state().host.follow(stream.clock);
  *graph = nullptr;
  const bool is_spoiled = std::exchange(state().is_capture_spoiled, false);
  return is_spoiled ? failure(cudaErrorStreamCaptureInvalidated) : cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t /*graph*/) { return cudaSuccess; }

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const std::scoped_lock lock(state().mutex);
  if (is_barred(stream_for(stream))) return failure(cudaErrorStreamCaptureImplicit);
  *status =
      stream_for(stream).is_capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}
