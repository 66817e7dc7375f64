// The CUDA back end against the CPU's: on a GPU, or on the host's emulation of one.
#include <gtest/gtest.h>

#include "core/text.hpp"
#include "jobs.hpp"
#include "on_gpu.hpp"

#ifdef SLICEKIT_LAUNCH_HEADER
#include "emulator/device.hpp"
#endif

namespace slicekit::testing {
namespace {

class Gpu : public ::testing::Test {
 protected:
  /// Index arrays are on the GPU for every other job.
  template <class Check>
  void for_each_job(std::initializer_list<DType> dtypes, const Check& check) {
    for (int i = 0; i < 500 && !HasFailure(); ++i) {
      const Job job = jobs_.draw(jobs_.pick(dtypes));
      SCOPED_TRACE(joined("job ", i, ": ", job.x.dtype(), " of shape ", job.x.shape()));
      check(job, i % 2 == 0 ? on_gpu(job.index) : job.index,
            shape(job.x.shape(), job.index, job.mode));
    }
  }

  /// Small numbers of any type, so that no NaN arises whose bits could differ.
  Array numbers(const Shape& shape, DType dtype) {
    const Array sixteenths =
        updated(Array::empty(shape, DType::Float32), {}, jobs_.array(shape, DType::UInt8));
    set(sixteenths, {}, Array::scalar(1.0F / 97), {.reduce = Reduce::Mul});
    return updated(Array::empty(shape, dtype), {}, sixteenths);
  }

  Jobs jobs_;
};

TEST_F(Gpu, MovesAsTheCpuDoes) {
  const auto widths = {DType(DType::UInt8), DType(DType::Int16), DType(DType::Float32),
                       DType(DType::Int64), DType::opaque(3),    DType::opaque(48)};
  for_each_job(widths, [&](const Job& job, const Index& index, const Shape& selected) {
    const Array x = on_gpu(job.x);
    const ReadOptions reading{job.mode, jobs_.array({}, x.dtype())};
    EXPECT_TRUE(has_same_bits(get(x, index, reading), get(job.x, job.index, reading)));
    const Array value =
        jobs_.array(jobs_.pick({true, true, false}) ? selected : Shape{}, x.dtype());
    const Array expected = updated(job.x, job.index, value, {.mode = job.mode});
    EXPECT_TRUE(has_same_bits(updated(x, index, on_gpu(value), {.mode = job.mode}), expected));
    set(x, index, value.rank() == 0 ? value : on_gpu(value), {.mode = job.mode});
    EXPECT_TRUE(has_same_bits(x, expected));
  });
}

TEST_F(Gpu, CastsAndReducesAsTheCpuDoes) {
  const std::initializer_list<DType> dtypes{DType::Bool,    DType::UInt8,   DType::Int32,
                                            DType::Int64,   DType::Float16, DType::BFloat16,
                                            DType::Float32, DType::Float64, DType::Complex64};
  for_each_job(dtypes, [&](const Job& job, const Index& index, const Shape& selected) {
    const Array x = numbers(job.x.shape(), job.x.dtype());
    const Array value = numbers(selected, jobs_.pick({x.dtype(), jobs_.pick(dtypes)}));
    const Reduce reduce =
        jobs_.pick({Reduce::None, Reduce::Add, Reduce::Add, Reduce::Mul, Reduce::Min, Reduce::Max});
    const WriteOptions options{value.dtype().kind() > x.dtype().kind() ? Reduce::None : reduce,
                               job.mode, false, true};
    EXPECT_TRUE(has_same_bits(updated(on_gpu(x), index, on_gpu(value), options),
                              updated(x, job.index, value, options)));
    const WriteOptions embedding{.mode = job.mode, .deterministic = true};
    EXPECT_TRUE(has_same_bits(embed(on_gpu(value), x.shape(), index, embedding),
                              embed(value, x.shape(), job.index, embedding)));
  });
}

TEST_F(Gpu, SumsContendedAndScatteredTargets) {
  const Array targets = jobs_.array({100'000}, DType::UInt8);
  for (const int64_t bins : {300, 50'000}) {
    const Array zeros = embed(Array::scalar(0.0F), {bins, 2}, {});
    const Index index{targets, Slice{.step = -1}};
    const WriteOptions adding{.reduce = Reduce::Add};
    EXPECT_TRUE(has_same_bits(updated(on_gpu(zeros), index, Array::scalar(1.0F), adding),
                              updated(zeros, index, Array::scalar(1.0F), adding)));
  }
}

TEST_F(Gpu, TransposesAndRunsManyLoops) {
  const Array matrix = jobs_.array({3, 70, 45}, DType::Int16);
  const Array cube = jobs_.array(Shape(11, 2), DType::UInt8);
  for (const Array& x :
       {matrix.with_layout(0, Shape{3, 45, 70}, Strides{6300, 2, 90}),
        cube.with_layout(0, cube.shape(), Strides{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024})}) {
    EXPECT_TRUE(has_same_bits(get(on_gpu(x), {}), x));
  }
}

TEST_F(Gpu, BadInputChangesNothing) {
  const Array before = Array::of({1, 2, 3});
  const Array x = on_gpu(before);
  EXPECT_THROW(set(x, {on_gpu(Array::of({0, 3}))}, Array::scalar(7)), IndexError);
  EXPECT_THROW(get(x, {window(on_gpu(Array::scalar(2)), 2)}), IndexError);
  EXPECT_THROW(set(x, {}, before), ValueError);
  EXPECT_THROW(get(before, {on_gpu(Array::of({0}))}), ValueError);
  EXPECT_TRUE(has_same_bits(x, before));
}

// compute-sanitizer counts a failed allocation as an error, so scripts/check-gpu runs this test
// only without it.
TEST_F(Gpu, WorksAfterRunningOutOfMemory) {
  const Array before = Array::of({1, 2, 3});
  const Array x = on_gpu(before);
  EXPECT_THROW(embed(x, {int64_t{1} << 55}, {Slice{0, 3}}), MemoryError);
  EXPECT_TRUE(has_same_bits(get(x, {}), before));
}

TEST_F(Gpu, DifferentiatesAndRunsPrograms) {
  const auto function = [](const std::vector<Tensor>& inputs) {
    const Tensor part = xla::dynamic_slice(inputs[0], {inputs[1]}, {200});
    const Tensor y = updated(part, {Tensor(Array::of({1, 1, 5}))}, inputs[0][{Slice{0, 3}}],
                             {.reduce = Reduce::Mul});
    return std::vector{y, grad((y * y).sum(), {inputs[0]})[0], (y < part).sum()};
  };
  const Program program = trace(function, {{{300}, DType::Float64, true}, {{}, DType::Int32}});
  const std::vector inputs{numbers({300}, DType::Float64), Array::scalar(999)};
  const std::vector<Array> expected = program(inputs);
  const std::vector<Array> traced = program(std::vector{on_gpu(inputs[0]), on_gpu(inputs[1])});
  const std::vector<Tensor> eager =
      function({Tensor(inputs[0], true).to(kGpu), Tensor(on_gpu(inputs[1]))});
  for (const int i : {0, 2})
    EXPECT_TRUE(has_same_bits(traced[i], expected[i]) &&
                has_same_bits(eager[i].array(), expected[i]));
  EXPECT_TRUE(has_same_bits(traced[1], eager[1].array()));
  EXPECT_EQ(traced[1].device(), kGpu);
}

#ifdef SLICEKIT_LAUNCH_HEADER
TEST_F(Gpu, WaitsOnlyWhereItMust) {
  const Array x = on_gpu(numbers({40, 8}, DType::Float32));
  const Array rows = on_gpu(Array::of({50, 3, 3}));
  const Array mask = on_gpu(numbers({40, 8}, DType::Bool));
  const Tensor start(on_gpu(Array::scalar(7)));
  const int64_t before = cuda::emulator::counts().waits;
  set(x, {Slice{1}}, get(x, {Slice{{}, -1}, Slice{.step = -1}}));
  set(x, {mask}, Array::scalar(2));
  for (const Mode mode : {Mode::Clip, Mode::Wrap, Mode::Drop})
    set(x, {rows}, get(x, {window(rows, 2), 0}, {mode}).with_layout(0, Shape{3, 1}, Strides{8, 4}),
        {Reduce::Max, mode});
  xla::dynamic_slice(Tensor(x), {start, 0}, {2, 2});
  EXPECT_EQ(cuda::emulator::counts().waits, before);
  get(x, {mask});
  EXPECT_GT(cuda::emulator::counts().waits, before);
}
#endif

}  // namespace
}  // namespace slicekit::testing
