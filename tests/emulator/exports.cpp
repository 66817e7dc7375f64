// What the Python tests' stand-ins for other libraries call through ctypes. Each function that
// takes a GPU leaves the thread's context as it found it.
#include "cuda/runtime.hpp"
#include "cuda/runtime_calls.hpp"
#include "emulator/state.hpp"

namespace slicekit::cuda::emulator {
namespace {

template <class Work>
void on_gpu(int gpu, const Work& work) {
  const auto replaced = make_current({Device::Cuda, static_cast<std::uint8_t>(gpu)});
  {
    const RelaxedCapture relaxed;
    work();
  }
  restore_current(replaced);
}

}  // namespace

#define SLICEKIT_EXPORT extern "C" [[gnu::visibility("default"), gnu::used]]

SLICEKIT_EXPORT cudaStream_t emulator_create_stream(int gpu, bool is_blocking) {
  cudaStream_t stream = nullptr;
  on_gpu(gpu, [&] {
    cudaStreamCreateWithFlags(&stream, is_blocking ? cudaStreamDefault : cudaStreamNonBlocking);
  });
  return stream;
}

SLICEKIT_EXPORT void emulator_destroy_stream(cudaStream_t stream) { cudaStreamDestroy(stream); }

SLICEKIT_EXPORT void emulator_order(int gpu, cudaStream_t first, cudaStream_t second) {
  on_gpu(gpu, [&] { order_streams(first, second); });
}

SLICEKIT_EXPORT void emulator_synchronize(int gpu, cudaStream_t stream) {
  on_gpu(gpu, [&] { cudaStreamSynchronize(stream); });
}

SLICEKIT_EXPORT void* emulator_allocate(int gpu, cudaStream_t stream, size_t bytes) {
  void* block = nullptr;
  on_gpu(gpu, [&] { cudaMallocFromPoolAsync(&block, bytes, nullptr, stream); });
  return block;
}

SLICEKIT_EXPORT void emulator_free(int gpu, cudaStream_t stream, void* block) {
  on_gpu(gpu, [&] { cudaFreeAsync(block, stream); });
}

/// It does not count as a wait, so it also serves as a kernel that reads or writes.
SLICEKIT_EXPORT void emulator_copy(int gpu, cudaStream_t stream, void* dst, const void* src,
                                   size_t bytes) {
  on_gpu(gpu, [&] { cudaMemcpyAsync(dst, src, bytes, cudaMemcpyDefault, stream); });
}

SLICEKIT_EXPORT void emulator_begin_capture(cudaStream_t stream) {
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
}

/// False if the capture was spoiled.
SLICEKIT_EXPORT bool emulator_end_capture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaStreamEndCapture(stream, &graph);
  return cudaGetLastError() == cudaSuccess;
}

SLICEKIT_EXPORT bool emulator_has_context(int gpu) { return state().has_context.at(gpu); }
SLICEKIT_EXPORT void emulator_watch_lock(int (*holds_lock)()) { state().holds_lock = holds_lock; }
SLICEKIT_EXPORT int64_t emulator_waits_with_lock() { return state().waits_with_lock; }

}  // namespace slicekit::cuda::emulator
