#include "core/gpu_caller.hpp"

namespace slicekit {
namespace {

struct CppCaller final : GpuCaller {};

constexpr CppCaller kCppCaller;
constinit const GpuCaller* installed = &kCppCaller;

}  // namespace

const GpuCaller& gpu_caller() { return *installed; }
void set_gpu_caller(const GpuCaller& caller) { installed = &caller; }

}  // namespace slicekit
