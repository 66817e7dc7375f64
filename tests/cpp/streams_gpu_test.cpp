// Streams, capture and contexts, on a real GPU or on the emulated one.
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "cuda/backend.hpp"
#include "cuda/runtime.hpp"
#include "cuda/runtime_driver.hpp"
#include "slicekit/resources.hpp"
#include "slicekit/verbs.hpp"

namespace slicekit::testing {
namespace {

constexpr Device kGpu{Device::Cuda};

Array on_gpu(std::initializer_list<int64_t> values) { return copy_to(Array::of(values), kGpu); }

std::vector<int64_t> values_of(const Array& array) {
  const Array copy = copy_to(array, {});
  return {copy.data<int64_t>(), copy.data<int64_t>() + copy.size()};
}

class GpuStreams : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      gpu_.emplace(kGpu);
    } catch (const RuntimeError& error) {
      GTEST_SKIP() << error.what();
    }
    ASSERT_EQ(cudaStreamCreateWithFlags(&side_, cudaStreamNonBlocking), cudaSuccess);
  }

  void TearDown() override {
    if (side_ != nullptr) cudaStreamDestroy(side_);
  }

  /// False if the capture was spoiled.
  template <class Work>
  bool captures(const Work& work) {
    cudaStreamBeginCapture(side_, cudaStreamCaptureModeGlobal);
    work();
    cudaGraph_t graph = nullptr;
    if (cudaStreamEndCapture(side_, &graph) != cudaSuccess) return false;
    return cudaGraphDestroy(graph) == cudaSuccess;
  }

  cuda::Gpu& gpu() const { return **gpu_; }

  Deferred<cuda::GpuScope> gpu_;
  cudaStream_t side_ = nullptr;
};

TEST_F(GpuStreams, OneStreamFollowsAnother) {
  const Array x = on_gpu({1, 2, 3});
  gpu().order(nullptr, side_);
  {
    const StreamScope scope(side_);
    set(x, {Slice{1}}, get(x, {Slice{{}, -1}}));
  }
  gpu().order(side_, nullptr);
  EXPECT_EQ(values_of(x), (std::vector<int64_t>{1, 1, 2}));
}

TEST_F(GpuStreams, CallsThatMustWaitLeaveACaptureWhole) {
  const StreamScope scope(side_);
  const Array x = on_gpu({1, 2, 3});
  const Array rows = on_gpu({2, 0, 2});
  EXPECT_TRUE(captures([&] {
    EXPECT_THROW(set(x, {rows}, Array::scalar(0)), RuntimeError);
    EXPECT_THROW(copy_to(x, {}), RuntimeError);
    EXPECT_THROW(cuda::Readback(), RuntimeError);
    set(x, {rows}, get(x, {rows}, {Mode::Clip}), {Reduce::Max, Mode::Clip});
  }));
  EXPECT_EQ(values_of(x), (std::vector<int64_t>{1, 2, 3}));
}

TEST_F(GpuStreams, WaitsForAnotherStreamLeaveACaptureWhole) {
  const Array x = on_gpu({1, 2, 3});
  const Array rows = on_gpu({2, 0});
  EXPECT_TRUE(captures([&] {
    EXPECT_EQ(values_of(get(x, {rows})), (std::vector<int64_t>{3, 1}));
    gpu().wait();
  }));
}

TEST_F(GpuStreams, LastingMemoryOutlivesItsStreamAndIsFreedDuringACapture) {
  cudaStream_t brief = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&brief, cudaStreamNonBlocking), cudaSuccess);
  std::shared_ptr<void> block;
  {
    const StreamScope scope(brief);
    block = gpu().allocate_lasting(64);
    cuda::clear(block.get(), 64);
    gpu().order(brief, gpu().home_stream().value());
  }
  cudaStreamDestroy(brief);
  EXPECT_TRUE(captures([&] { block.reset(); }));
  EXPECT_FALSE(gpu().home_stream().has_value());
  release_memory();
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(GpuStreams, AThreadWithNoContextIsLeftWithNone) {
  std::thread([] {
    EXPECT_EQ(values_of(get(on_gpu({4, 5}), {on_gpu({1})})), std::vector<int64_t>{5});
    EXPECT_EQ(copy_to(Array::of({1}), {Device::Pinned}).device().kind, Device::Pinned);
    EXPECT_EQ(cuda::driver::current_context(), nullptr);
  }).join();
}

TEST_F(GpuStreams, AMissingGpuLeavesNoErrorBehind) {
  EXPECT_THROW(copy_to(Array::of({1}), {Device::Cuda, 200}), RuntimeError);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(values_of(on_gpu({7})), std::vector<int64_t>{7});
}

}  // namespace
}  // namespace slicekit::testing
