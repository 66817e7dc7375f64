// Each family of the GPU's kernels against the CPU, on indices with several lookups and on sizes
// that take more than one tile.
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <random>

#include "core/basics.hpp"
#include "core/text.hpp"
#include "on_gpu.hpp"
#include "verbs/integers.hpp"

namespace slicekit::testing {
namespace {

struct Drawn {
  Array x;
  Index index;
  Mode mode;
};

class GpuMethods : public ::testing::Test {
 protected:
  /// SLICEKIT_TEST_SEED draws other jobs.
  GpuMethods() {
    const char* seed = std::getenv("SLICEKIT_TEST_SEED");
    random_.seed(seed == nullptr ? 0 : std::stoul(seed));
  }

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() >> 1) % limit; }

  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }

  Array bits(const Shape& shape, DType dtype) {
    Array array = Array::empty(shape, dtype);
    std::generate_n(array.bytes(), array.size_in_bytes(),
                    [&] { return static_cast<byte>(random_()); });
    return array;
  }

  Array integers(const Shape& shape, DType dtype, int64_t low, int64_t high) {
    const Array wide = Array::empty(shape, DType::Int64);
    std::generate_n(wide.data<int64_t>(), wide.size(), [&] { return low + below(high - low + 1); });
    return updated(Array::empty(shape, dtype), {}, wide);
  }

  Array mask(const Shape& shape) {
    Array array = Array::empty(shape, DType::Bool);
    const int64_t percent = pick({1, 30, 50, 100});
    std::generate_n(array.bytes(), array.size(),
                    [&] { return static_cast<byte>(below(100) < percent ? 1 + below(255) : 0); });
    return array;
  }

  /// The same memory with two axes exchanged, one time in three.
  Array in_any_order(const Array& array) {
    if (array.rank() == 0 || below(3) != 0) return array;
    Shape shape = array.shape();
    Strides strides = array.strides();
    const auto axis = static_cast<int>(below(array.rank()));
    std::swap(shape[axis], shape.back());
    std::swap(strides[axis], strides.back());
    return array.with_layout(0, shape, strides);
  }

  Shape draw_shape(int64_t size) {
    Shape shape;
    for (int64_t axes = below(4); axes > 0 && size > 1; --axes)
      size /= shape.emplace_back(std::min<int64_t>(pick({2, 3, 3, 4, 8, 17, 32, 64, 131}), size));
    const int64_t granule = pick({1, 4, 16});
    shape.insert(static_cast<int>(below(shape.size() + 1)),
                 granule * (1 + below(size / granule + 1)));
    return shape;
  }

  Slice draw_slice(int64_t length) {
    if (below(2) == 0) return {};
    const int64_t skipped = below(std::min<int64_t>(length, 5));
    const int64_t step = pick({1, 1, 1, -1, -1, 2, -3});
    return {step > 0 ? skipped : length - 1 - skipped, {}, step};
  }

  Item draw_lookup(int64_t length, const Shape& table, Mode mode) {
    const bool is_window = below(2) == 0;
    const int64_t longest = mode == Mode::Wrap || mode == Mode::Drop ? length + 3 : length;
    const int64_t size =
        is_window ? std::max<int64_t>(pick({int64_t{1}, longest / 16 * 16, 1 + below(longest)}), 1)
                  : 1;
    const int64_t margin = mode == Mode::Raise ? 0 : pick({int64_t{2}, size + 2});
    const int64_t low = mode == Mode::Raise && !is_window ? -length : -margin;
    Shape shape = table;
    if (below(4) == 0) shape[static_cast<int>(below(shape.size()))] = 1;
    const DType dtype =
        length < 9000 ? pick({DType::Int64, DType::Int32, DType::Int16}) : DType::Int64;
    const Array values = integers(shape, dtype, low, std::max(length - size + margin, low));
    return is_window ? Item(window(values, size)) : Item(values);
  }

  Drawn draw(DType dtype) {
    const int64_t size =
        pick({300, 20'000, 20'000, 150'000}) / std::max<int64_t>(dtype.size() / 4, 1);
    for (;;) {
      Drawn job{in_any_order(Array::empty(draw_shape(size), dtype)),
                {},
                pick({Mode::Raise, Mode::Clip, Mode::Wrap, Mode::Drop})};
      const Shape table =
          pick({Shape{3}, Shape{4}, Shape{1 + below(40)}, Shape{1 + below(3000)}, Shape{5, 7}});
      const int64_t kind = below(6);
      const Shape& lengths = job.x.shape();
      for (int axis = 0; axis < lengths.size(); ++axis) {
        if (kind == 0 && below(lengths.size() - axis) == 0) {
          job.index.emplace_back(
              mask({&lengths[axis], &lengths[axis] + 1 + below(lengths.size() - axis)}));
          break;
        }
        const bool looks_up = kind > 1 && below(lengths.size()) < (kind > 3 ? 2 : 1);
        job.index.push_back(looks_up ? draw_lookup(lengths[axis], table, job.mode)
                                     : Item(draw_slice(lengths[axis])));
      }
      const Shape selected = shape(lengths, job.index, job.mode);
      if (Array::placeholder(selected, dtype).size() <= 2 * size) return job;
    }
  }

  /// An index array or segments, which give each of `entries` one of `targets`.
  Item draw_targets(int64_t entries, int64_t targets) {
    if (below(2) == 0) return integers({entries}, DType::Int32, 0, targets - 1);
    const Array offsets = integers({targets + 1}, DType::Int64, 0, entries);
    const std::span values(offsets.data<int64_t>(), targets + 1);
    std::ranges::sort(values);
    values.front() = 0;
    values.back() = entries;
    return segments(offsets);
  }

  /// Rows of a table, some of which may be dropped, with or without a scale.
  Part draw_part(int64_t entries, int64_t width, DType dtype) {
    const int64_t margin = pick({0, 0, 2});
    Part part{integers({50, width}, dtype, 1, 9),
              {integers({entries}, DType::Int64, 0, 49 + margin)}};
    if (margin > 0) part.options = {Mode::Drop, integers({}, dtype, 1, 9)};
    if (below(2) == 0) part.scale = integers({entries, 1}, dtype, 1, 3);
    return part;
  }

  /// Overwrites the memory of an array that fills it.
  static void overwrite(const Array& array, const Array& values) {
    std::memcpy(array.bytes(), values.bytes(), array.size_in_bytes());
  }

  static std::string describe(int number, const Drawn& job) {
    return joined("job ", number, ": ", job.x.dtype(), " of shape ", job.x.shape(), " and strides ",
                  job.x.strides(), ", mode ", static_cast<int>(job.mode), ", selecting ",
                  shape(job.x.shape(), job.index, job.mode), "\n",
                  explain(on_gpu(job.x), job.index, job.mode));
  }

 private:
  std::mt19937_64 random_;
};

constexpr int kJobs = 300;

TEST_F(GpuMethods, Reads) {
  std::map<std::string, int> uses;
  for (int i = 0; i < 2 * kJobs && !HasFailure(); ++i) {
    const Drawn job = draw(pick<DType>({DType::UInt8, DType::UInt8, DType::Int16, DType::Float32,
                                        DType::Complex128, DType::opaque(3)}));
    overwrite(job.x, bits(job.x.shape(), job.x.dtype()));
    const std::string text = describe(i, job);
    SCOPED_TRACE(text);
    const size_t name = text.find("kernel:  ") + 9;
    ++uses[text.substr(name, text.find(" (", name) - name)];
    const Array fill = bits({}, job.x.dtype());
    EXPECT_TRUE(has_same_bits(
        get(on_gpu(job.x), on_gpu(job.index), {job.mode, i % 2 ? fill : on_gpu(fill)}),
        get(job.x, job.index, {job.mode, fill})));
  }
  for (const char* kernel : {"direct, word by word", "tiles of words", "tiles of packed words",
                             "tiles of realigned runs", "transpose", "compaction"})
    EXPECT_GT(uses[kernel], 0) << kernel;
}

TEST_F(GpuMethods, Writes) {
  for (int i = 0; i < kJobs && !HasFailure(); ++i) {
    const Drawn job = draw(pick<DType>({DType::UInt8, DType::UInt8, DType::Int16, DType::Float32,
                                        DType::Complex128, DType::opaque(3)}));
    overwrite(job.x, bits(job.x.shape(), job.x.dtype()));
    SCOPED_TRACE(describe(i, job));
    const bool is_constant = below(3) == 0;
    const Array value =
        bits(is_constant ? Shape{} : shape(job.x.shape(), job.index, job.mode), job.x.dtype());
    const Array given = is_constant && i % 4 > 0 ? value : on_gpu(value);
    const Array x = on_gpu(job.x);
    const Array expected = updated(job.x, job.index, value, {.mode = job.mode});
    EXPECT_TRUE(has_same_bits(updated(x, on_gpu(job.index), given, {.mode = job.mode}), expected));
    set(x, i % 3 ? on_gpu(job.index) : job.index, given, {.mode = job.mode});
    EXPECT_TRUE(has_same_bits(x, expected));
  }
}

// The numbers are whole and small, so that sums in any order have the same bits.
TEST_F(GpuMethods, Reduces) {
  for (int i = 0; i < kJobs && !HasFailure(); ++i) {
    const DType dtype =
        pick<DType>({DType::Float32, DType::Float32, DType::BFloat16, DType::Float16,
                     DType::Float64, DType::Int32, DType::Int64, DType::Int8});
    const Drawn job = draw(dtype);
    overwrite(job.x, integers(job.x.shape(), dtype, -9, 9));
    SCOPED_TRACE(describe(i, job));
    const Shape selected = shape(job.x.shape(), job.index, job.mode);
    const Array value = integers(below(5) == 0 ? Shape{} : selected, dtype, -9, 9);
    const WriteOptions options{pick({Reduce::Add, Reduce::Add, Reduce::Max}), job.mode, false,
                               below(3) == 0};
    const Array x = on_gpu(job.x);
    set(x, on_gpu(job.index), value.rank() == 0 ? value : on_gpu(value), options);
    EXPECT_TRUE(has_same_bits(x, updated(job.x, job.index, value, options)));
  }
}

TEST_F(GpuMethods, WritesParts) {
  for (int i = 0; i < kJobs / 2 && !HasFailure(); ++i) {
    const DType dtype =
        pick<DType>({DType::Float32, DType::BFloat16, DType::Float64, DType::Int32});
    const int64_t width = pick({1, 4, 8, 11, 40});
    const int64_t entries = 1 + below(pick({300, 3000}));
    const Array x = integers({1 + entries / pick({1, 5, 1500}), width}, dtype, 1, 9);
    const Index index{draw_targets(entries, x.shape()[0])};
    const Part part = draw_part(entries, width, dtype);
    const WriteOptions options{
        .reduce = pick({Reduce::None, Reduce::Add, Reduce::Max, Reduce::Mean}),
        .include_self = below(2) == 0};
    EXPECT_TRUE(has_same_bits(updated(on_gpu(x), on_gpu(index), on_gpu(part), options),
                              updated(x, index, part, options)))
        << "job " << i << ": " << explain(x, index, part, options);
  }
}

// A smaller scale would get its gradient from a temporary, and not from the dot products.
TEST_F(GpuMethods, DifferentiatesAScale) {
  constexpr int64_t kEntries = 4100;
  for (const DType dtype : {DType::Float32, DType::Float16}) {
    for (const int64_t width : {11, 40}) {
      const Array table = integers({50, width}, dtype, -3, 3);
      const Array weights = integers({70, width}, dtype, -3, 3);
      const Array sources = integers({kEntries}, DType::Int64, 0, 49);
      const Array targets = integers({kEntries}, DType::Int64, 0, 69);
      const Array scales = integers({kEntries, 1}, dtype, 1, 3);
      const auto gradient_on = [&](Device device) {
        const auto there = [&](const Array& array) { return Tensor(copy_to(array, device)); };
        const Tensor scale(copy_to(scales, device), true);
        const TensorPart part{there(table), {there(sources)}, scale};
        return grad(embed(part, weights.shape(), {there(targets)}), {scale}, there(weights))[0];
      };
      EXPECT_TRUE(has_same_bits(gradient_on(kGpu).array(), gradient_on({}).array()));
    }
  }
}

TEST_F(GpuMethods, Transposes) {
  for (const DType dtype :
       {DType::UInt8, DType::Int16, DType::Float32, DType::Int64, DType::Complex128}) {
    for (int i = 0; i < 12; ++i) {
      const Array stored = bits({2, pick({64, 131, 260}), pick({64, 67, 200})}, dtype);
      const Shape& lengths = stored.shape();
      const Strides& strides = stored.strides();
      const Array x = stored.with_layout(0, Shape{2, lengths[2], lengths[1]},
                                         Strides{strides[0], strides[2], strides[1]});
      const Index index{all, Slice{.step = pick({1, -1, 2})}, Slice{.step = pick({1, 1, -1})}};
      EXPECT_NE(explain(on_gpu(x), index).find("transpose"), std::string::npos);
      EXPECT_TRUE(has_same_bits(get(on_gpu(x), index), get(x, index))) << dtype.name() << i;
    }
  }
}

// Patches that hang over every edge, with their channels first and last.
TEST_F(GpuMethods, CutsWindowsAtEdges) {
  for (const Mode mode : {Mode::Drop, Mode::Wrap}) {
    for (const int64_t width : {12, 32, 48, 150}) {
      for (const DType dtype : {DType::UInt8, DType::Float16, DType::Float32}) {
        const Item rows = window(integers({40}, DType::Int32, -9, 30), 9);
        const Item columns = window(integers({40}, DType::Int64, -width - 2, 132), width);
        const ReadOptions options{mode, bits({}, dtype)};
        for (const auto& [x, index] :
             {std::pair{bits({3, 30, 131}, dtype), Index{all, rows, columns}},
              std::pair{bits({30, 131, 3}, dtype), Index{rows, columns}}})
          EXPECT_TRUE(
              has_same_bits(get(on_gpu(x), on_gpu(index), options), get(x, index, options)));
      }
    }
  }
}

// Many rows share the table, so entries that are dropped lie in the same unit as some that are not.
TEST_F(GpuMethods, DropsEntriesBesideAMask) {
  const Array everything = integers({4}, DType::Bool, 1, 1);
  const Array columns = integers({4}, DType::Int64, 0, 4);
  set(columns, {1}, Array::scalar(9));
  const Index index{all, everything, columns};
  for (const DType dtype : {DType::UInt8, DType::Int16}) {
    const Array x = bits({3000, 4, 5}, dtype);
    const ReadOptions options{Mode::Drop, bits({}, dtype)};
    EXPECT_TRUE(has_same_bits(get(on_gpu(x), on_gpu(index), options), get(x, index, options)));
  }
}

TEST_F(GpuMethods, CutsWindowsOfMisalignedPixels) {
  const Array memory = bits({131 * 16 + 1}, DType::UInt8);
  const Index index{window(integers({300}, DType::Int64, -9, 131), 9)};
  const auto pixels = [](const Array& all) {
    return all.with_layout(1, Shape{131, 16}, Strides{16, 1});
  };
  EXPECT_TRUE(has_same_bits(get(pixels(on_gpu(memory)), on_gpu(index), {Mode::Drop}),
                            get(pixels(memory), index, {Mode::Drop})));
}

TEST_F(GpuMethods, FillsThroughAMask) {
  for (const DType dtype : {DType::UInt8, DType::Int16, DType::Float32, DType::Complex128}) {
    for (const int64_t width : {1, 2, 3, 4, 32}) {
      const Array x = bits({pick({5, 4096, 9001}), width}, dtype);
      const Array where = mask({x.shape()[0]});
      const Array value = bits({}, dtype);
      EXPECT_TRUE(
          has_same_bits(updated(on_gpu(x), {on_gpu(where)}, value), updated(x, {where}, value)));
    }
  }
}

TEST_F(GpuMethods, SharesTheLongRunsOfAHub) {
  for (const DType dtype : {DType::BFloat16, DType::Float32, DType::Int16}) {
    for (const int64_t width : {1, 8, 11}) {
      const Array targets = integers({9000}, DType::Int32, -3, 700);
      set(targets, {Slice{.step = 2}}, Array::scalar(pick({0, 5, 699})));
      const Array x = integers({700, width}, dtype, -9, 9);
      const Array value = integers({9000, width}, dtype, -50, 60);
      for (const Reduce reduce : {Reduce::Add, Reduce::Min, Reduce::None}) {
        EXPECT_TRUE(has_same_bits(
            updated(on_gpu(x), {on_gpu(targets)}, on_gpu(value), {reduce, Mode::Drop}),
            updated(x, {targets}, value, {reduce, Mode::Drop})));
      }
    }
  }
}

TEST_F(GpuMethods, CastsBetweenAllTypes) {
  for (int from = 0; from < DType::Opaque; ++from) {
    const Array numbers = integers({1100}, DType::Float64, 0, 1000);
    set(numbers, {}, Array::scalar(0.11), {.reduce = Reduce::Mul});
    const Array value = updated(Array::empty({1100}, static_cast<DType::Code>(from)), {}, numbers);
    for (int to = 0; to < DType::Opaque; ++to) {
      const Array x = integers({1100}, static_cast<DType::Code>(to), 0, 1);
      EXPECT_TRUE(has_same_bits(updated(on_gpu(x), {}, on_gpu(value)), updated(x, {}, value)))
          << value.dtype().name() << " to " << x.dtype().name();
    }
  }
}

// The hardware's atomic additions of floats flush them to zero.
TEST_F(GpuMethods, SumsKeepSubnormalNumbers) {
  const WriteOptions adding{.reduce = Reduce::Add};
  for (const Shape& lengths : {Shape{7, 1}, Shape{900, 1}, Shape{900, 8}}) {
    const Array targets = integers({2000}, DType::Int64, 0, lengths[0] - 1);
    const Array x = integers(lengths, DType::Float32, 1, 3);
    const Array value = integers({2000, lengths[1]}, DType::Float32, 0, 2);
    for (const Array& array : {x, value})
      set(array, {}, Array::scalar(0x1p-149F), {.reduce = Reduce::Mul});
    EXPECT_TRUE(has_same_bits(updated(on_gpu(x), {on_gpu(targets)}, on_gpu(value), adding),
                              updated(x, {targets}, value, adding)));
  }
}

TEST_F(GpuMethods, ABadIndexIsFoundBeforeAnyWrite) {
  const Array before = integers({5000, 4}, DType::Float32, 0, 9);
  const Array x = on_gpu(before);
  for (const int64_t count : {3, 3000}) {
    const Array rows = numbers_on({}, {count});  // They keep the promise of `unique`.
    set(rows, {count - 2}, Array::scalar(5000));
    const Array value = on_gpu(integers({count, 4}, DType::Float32, 10, 19));
    for (const WriteOptions options :
         {WriteOptions{}, {.unique = true}, {Reduce::Add}, {Reduce::Max}}) {
      EXPECT_THROW(set(x, {on_gpu(rows)}, value, options), IndexError);
      EXPECT_THROW(updated(x, {on_gpu(rows)}, value, options), IndexError);
    }
    EXPECT_THROW(get(x, {on_gpu(rows)}), IndexError);
    EXPECT_THROW(get(value, {on_gpu(rows)}, x.with_layout(0, value.shape(), value.strides())),
                 IndexError);
  }
  EXPECT_TRUE(has_same_bits(x, before));
}

}  // namespace
}  // namespace slicekit::testing
