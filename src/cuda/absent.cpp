// Stands in for the back end in a build without CUDA.
#include "core/text.hpp"
#include "cuda/backend.hpp"

namespace slicekit::cuda {

GpuScope::GpuScope(Device device) {
  fail<RuntimeError>(
      "cannot use ", device.name(),
      " memory: slicekit was built without CUDA; build it where nvcc is on the PATH");
}

GpuScope::~GpuScope() = default;

}  // namespace slicekit::cuda
