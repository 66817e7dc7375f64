#include "cuda/runtime_driver.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include "core/text.hpp"

namespace slicekit::cuda::driver {
namespace {

/// The driver is not linked, so that the library loads where there is none. The runtime has loaded
/// it by now.
template <class Function>
Function* find(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace

void* current_context() noexcept {
  static auto* const get_current = find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  get_current(&context);
  return context;
}

void set_current_context(void* context) noexcept {
  static auto* const set_current = find<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  set_current(static_cast<CUcontext>(context));
}

void* primary_context(int ordinal) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUresult status = find<decltype(cuDeviceGet)>("cuDeviceGet")(&device, ordinal);
  if (status == CUDA_SUCCESS)
    status = find<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain")(&context, device);
  if (status == CUDA_SUCCESS) return context;
  const char* reason = nullptr;
  find<decltype(cuGetErrorString)>("cuGetErrorString")(status, &reason);
  fail<RuntimeError>("CUDA failed to start on GPU ", ordinal, ": ",
                     reason != nullptr ? reason : "");
}

}  // namespace slicekit::cuda::driver
