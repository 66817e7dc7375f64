// Lookups along an axis, of points and of small tables, against plain loops, on each instruction
// set, with every operand at a guard page.
#include <cstring>

#include "on_each_target.hpp"
#include "verbs/views.hpp"

namespace slicekit::testing {
namespace {

class Lookups : public OnEachTarget {
 protected:
  /// Now and then one of them needs the mode's rules.
  std::vector<int64_t> values(int64_t count, int64_t length) {
    std::vector<int64_t> drawn(count);
    for (int64_t& value : drawn) value = jobs_.below(length);
    if (jobs_.below(3) == 0) drawn[jobs_.below(count)] = jobs_.pick({int64_t{-1}, length});
    return drawn;
  }

  /// Reads, writes and adds through `index`, which selects these elements of x.
  void check(const Array& x, const Index& index, const std::vector<int64_t>& elements) {
    const int64_t width = x.dtype().size();
    const Array value = jobs_.array(shape(x.shape(), index, Mode::Wrap), x.dtype());
    Bytes read;
    Bytes written = bytes_of(x);
    Bytes added = written;
    for (const byte* from = value.bytes(); const int64_t element : elements) {
      read.insert(read.end(), x.bytes() + element * width, x.bytes() + (element + 1) * width);
      std::memcpy(&written[element * width], from, width);
      if (width == 4)
        store(&added[element * 4], load<unsigned>(&added[element * 4]) + load<unsigned>(from));
      from += width;
    }
    const Array out = jobs_.array(value.shape(), x.dtype());
    get(x, index, out, {Mode::Wrap});
    EXPECT_TRUE(bytes_of(out) == read);
    EXPECT_TRUE(width != 4 ||
                bytes_of(updated(x, index, value, {Reduce::Add, Mode::Wrap})) == added);
    set(x, index, value, {.mode = Mode::Wrap});
    EXPECT_TRUE(bytes_of(x) == written);
  }

  DType any_type() {
    return jobs_.pick<DType>(
        {DType::UInt8, DType::Int16, DType::Int32, DType::Int32, DType::Int64, DType::opaque(3)});
  }
};

TEST_P(Lookups, AlongEachAxis) {
  const int64_t teams = cpu::count_of_teams();
  for (int job = 0; job < 150 && !HasFailure(); ++job) {
    SCOPED_TRACE(job);
    const int64_t before = jobs_.pick({1, 3, 40});
    const int64_t length = jobs_.pick({1, 7, 300});
    const int64_t after = jobs_.pick({1, 1, 2, 19});
    const int64_t count = jobs_.pick({1, 5, 9, 200});
    const int64_t varying = jobs_.pick({after, int64_t{1}});
    const std::vector<int64_t> given = values(before * count * varying, length);
    std::vector<int64_t> elements;
    for (int64_t i = 0; i < before * count * after; ++i) {
      const int64_t position = placed(given[i / after * varying + i % varying], length, Mode::Wrap);
      elements.push_back((i / after / count * length + position) * after + i % after);
    }
    check(jobs_.array({before, length, after}, any_type()),
          along(reshaped(jobs_.integers(given), {before, count, varying}), 1), elements);
  }
  EXPECT_GT(cpu::count_of_teams(), teams);
}

TEST_P(Lookups, Points) {
  for (int job = 0; job < 100 && !HasFailure(); ++job) {
    SCOPED_TRACE(job);
    std::vector<int64_t> elements(1 + jobs_.below(jobs_.pick({300, 20'000})));
    Shape lengths;
    Index index;
    for (int64_t axes = 2 + jobs_.below(3); axes > 0; --axes) {
      const int64_t length = lengths.emplace_back(jobs_.pick({2, 9, 25}));
      const std::vector<int64_t> given = values(std::ssize(elements), length);
      for (size_t i = 0; i < given.size(); ++i)
        elements[i] = elements[i] * length + placed(given[i], length, Mode::Wrap);
      index.emplace_back(
          updated(jobs_.array({std::ssize(given)}, DType::Int64), {}, jobs_.integers(given)));
    }
    check(jobs_.array(lengths, any_type()), index, elements);
  }
}

TEST_P(Lookups, TablesOfBytes) {
  for (const int64_t length : {1, 15, 16, 17, 100, 128, 129, 255, 256, 256, 256, 300}) {
    SCOPED_TRACE(length);
    const Array image = jobs_.array({1 + jobs_.below(5000)}, DType::UInt8);
    std::vector<int64_t> elements;
    for (std::uint8_t& value : std::span(image.data<std::uint8_t>(), image.size())) {
      if (std::ssize(elements) < image.size() / 2) value %= length;
      elements.push_back(value % length);
    }
    check(jobs_.array({length}, DType::UInt8), {image}, elements);
  }
}

INSTANTIATE_TEST_SUITE_P(OnTarget, Lookups, ::testing::ValuesIn(cpu::simd_targets()),
                         [](const auto& target) { return target.param; });

}  // namespace
}  // namespace slicekit::testing
