// Seeded jobs against plain loops, on each instruction set, with every operand at a guard page.
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "core/text.hpp"
#include "on_each_target.hpp"

namespace slicekit::testing {
namespace {

/// What `job.x` holds after `apply(target, value)` for each selected element; `job.x` is restored.
template <class Apply>
Bytes after_plain_loop(const Job& job, const Array& value, const Apply& apply) {
  const Bytes before = bytes_of(job.x);
  const byte* next = value.bytes();
  for (byte* address : job.addresses()) {
    if (address != nullptr) apply(address, next);
    next += value.size() == 1 ? 0 : value.dtype().size();
  }
  Bytes after = bytes_of(job.x);
  std::ranges::copy(before, job.x.bytes());
  return after;
}

class Kernels : public OnEachTarget {
 protected:
  template <class Check>
  void for_each_job(std::initializer_list<DType> dtypes, const Check& check) {
    for (int i = 0; i < 1200 && !HasFailure(); ++i) {
      cpu::force_streaming(i % 3 == 0);
      const Job job = jobs_.draw(jobs_.pick(dtypes));
      SCOPED_TRACE(joined("job ", i, ": ", job.x.dtype(), " of shape ", job.x.shape()));
      check(job, shape(job.x.shape(), job.index, job.mode));
    }
  }

  template <class Check>
  void for_each_width(const Check& check) {
    for_each_job(
        {DType::UInt8, DType::UInt8, DType::Int16, DType::Int32, DType::Int64, DType::opaque(3),
         DType::opaque(3), DType::opaque(6), DType::opaque(16), DType::opaque(24)},
        check);
  }

  Array draw_value(const Shape& selected, DType dtype) {
    return jobs_.array(jobs_.pick({true, true, false}) ? selected : Shape{}, dtype);
  }
};

TEST_P(Kernels, Get) {
  for_each_width([&](const Job& job, const Shape& selected) {
    const int64_t width = job.x.dtype().size();
    Bytes expected;
    for (const byte* address : job.addresses()) {
      for (int64_t i = 0; i < width; ++i) expected.push_back(address ? address[i] : byte{0});
    }
    const Array out = jobs_.array(selected, job.x.dtype());
    get(job.x, job.index, out, {.mode = job.mode});
    EXPECT_TRUE(bytes_of(out) == expected);
    EXPECT_TRUE(bytes_of(get(job.x, job.index, {.mode = job.mode})) == expected);
  });
}

TEST_P(Kernels, SetAndUpdated) {
  for_each_width([&](const Job& job, const Shape& selected) {
    const Array value = draw_value(selected, job.x.dtype());
    const Bytes expected = after_plain_loop(job, value, [&](byte* to, const byte* from) {
      std::memcpy(to, from, value.dtype().size());
    });
    const Array copy = updated(job.x, job.index, value, {.mode = job.mode});
    set(job.x, job.index, value, {.mode = job.mode});
    EXPECT_TRUE(bytes_of(job.x) == expected);
    EXPECT_TRUE(bytes_of(copy) == bytes_of(get(job.x, {})));
  });
}

// Only rows that lie whole cache lines apart are streamed, which random shapes seldom do.
TEST_P(Kernels, StreamedTransposes) {
  cpu::force_streaming(true);
  for (int i = 0; i < 60 && !HasFailure(); ++i) {
    const DType dtype = jobs_.pick({DType::UInt8, DType::Int16, DType::Int32, DType::Int64});
    const int64_t rows = 1 + jobs_.below(jobs_.pick({40, 1200}));
    const int64_t stride = jobs_.pick({64, 192, 320});
    const int64_t first = jobs_.pick({0, 0, 3, 17});
    const Slice columns{first, stride - jobs_.pick({0, 0, 1, 20})};
    const Array x = jobs_.array({rows, stride}, dtype);
    const Array stored = jobs_.array({*columns.stop - first, rows}, dtype);
    const int64_t step = jobs_.pick({1, -1});
    const Array value =
        stored.with_layout(step > 0 ? 0 : (rows - 1) * dtype.size(), Shape{rows, stored.shape()[0]},
                           Strides{step * dtype.size(), rows * dtype.size()});
    Bytes expected = bytes_of(x);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t col = 0; col < value.shape()[1]; ++col) {
        std::memcpy(&expected[(row * stride + first + col) * dtype.size()],
                    value.bytes() + row * value.strides()[0] + col * value.strides()[1],
                    dtype.size());
      }
    }
    set(x, {all, columns}, value);
    EXPECT_TRUE(bytes_of(x) == expected) << dtype << " of shape " << rows << " by " << stride;
  }
}

TEST_P(Kernels, AddAndEmbed) {
  for_each_job({DType::Int32}, [&](const Job& job, const Shape& selected) {
    const Array value = draw_value(selected, DType::Int32);
    std::fill_n(job.x.bytes(), job.x.size_in_bytes(), byte{0});
    const Bytes expected = after_plain_loop(job, value, [](byte* to, const byte* from) {
      store(to, load<unsigned>(to) + load<unsigned>(from));
    });
    set(job.x, job.index, value, {.reduce = Reduce::Add, .mode = job.mode});
    EXPECT_TRUE(bytes_of(job.x) == expected);
    EXPECT_TRUE(bytes_of(embed(value, job.x.shape(), job.index, {.mode = job.mode})) ==
                bytes_of(get(job.x, {})));
  });
}

// The same job in float32 is the oracle. Its target is a copy, and this one lies at a guard page.
TEST_P(Kernels, NarrowFloatsAreCarriedWide) {
  const int64_t teams = cpu::count_of_teams();
  for_each_job({DType::BFloat16, DType::Float16, DType::Float8E5M2},
               [&](const Job& job, const Shape& selected) {
                 const auto as = [](DType dtype, const Array& array) {
                   return updated(Array::empty(array.shape(), dtype), {}, array);
                 };
                 set(job.x, {}, jobs_.array(job.x.shape(), DType::Int8));
                 const Array value = as(job.x.dtype(), draw_value(selected, DType::Int8));
                 const WriteOptions options{.reduce = Reduce::Add, .mode = job.mode};
                 const Array wide = updated(as(DType::Float32, job.x), job.index, value, options);
                 set(job.x, job.index, value, options);
                 EXPECT_TRUE(bytes_of(get(job.x, {})) == bytes_of(as(job.x.dtype(), wide)));
               });
  EXPECT_GT(cpu::count_of_teams(), teams);
}

TEST_P(Kernels, Cast) {
  for_each_job({DType::Float32}, [&](const Job& job, const Shape& selected) {
    const Array value = draw_value(selected, DType::Int16);
    const Bytes expected = after_plain_loop(
        job, value, [](byte* to, const byte* from) { store<float>(to, load<std::int16_t>(from)); });
    set(job.x, job.index, value, {.mode = job.mode});
    EXPECT_TRUE(bytes_of(job.x) == expected);
  });
}

// Random bits hold NaNs, infinities and values that fit no integer: none may be undefined
// behaviour.
TEST_P(Kernels, RunsAgreeWithSingleElementsForAllTypes) {
  const Index order{Array::of<int>({0, 2, 1})};
  for (int to = 0; to < DType::Opaque; ++to) {
    for (int from = 0; from < DType::Opaque; ++from) {
      const Array x = jobs_.array({3, 70}, static_cast<DType::Code>(to));
      const Array value = jobs_.array({70}, static_cast<DType::Code>(from));
      for (const Reduce reduce :
           {Reduce::None, Reduce::Add, Reduce::Mul, Reduce::Min, Reduce::Max}) {
        if (reduce != Reduce::None && value.dtype().kind() > x.dtype().kind()) continue;
        const Array in_runs = updated(x, order, value, {.reduce = reduce});
        const Array singly =
            updated(x, {all, Slice{0, {}, 2}}, get(value, {Slice{0, {}, 2}}), {.reduce = reduce});
        set(singly, {all, Slice{1, {}, 2}}, get(value, {Slice{1, {}, 2}}), {.reduce = reduce});
        // Through float64, NaNs can be told from differences.
        const Array a = updated(Array::empty(x.shape(), DType::Float64), {}, in_runs);
        const Array b = updated(a, {}, singly);
        EXPECT_TRUE(std::equal(
            a.data<double>(), a.data<double>() + a.size(), b.data<double>(),
            [](double p, double q) { return p == q || (std::isnan(p) && std::isnan(q)); }))
            << value.dtype() << " into " << x.dtype() << ", reduction " << static_cast<int>(reduce);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(OnTarget, Kernels, ::testing::ValuesIn(cpu::simd_targets()),
                         [](const auto& target) { return target.param; });

}  // namespace
}  // namespace slicekit::testing
