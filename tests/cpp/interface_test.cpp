// The public C++ interface.
#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <numeric>
#include <slicekit/slicekit.hpp>
#include <string>
#include <vector>

namespace slicekit {
namespace {

using Values = std::vector<int>;

Array numbered(const Shape& shape) {
  Array array = Array::empty(shape, DType::Int32);
  std::iota(array.data<int>(), array.data<int>() + array.size(), 0);
  return array;
}

Values values_of(const Array& array) {
  return {array.data<int>(), array.data<int>() + array.size()};
}

TEST(Interface, WrapsMemoryWithoutACopy) {
  Values memory{0, 1, 2, 3, 4, 5};
  const Array columns = Array::wrap(memory.data(), {3, 2}, {4, 12});
  EXPECT_EQ(values_of(get(columns, {Slice{.step = -1}, 1})), (Values{5, 4, 3}));
  set(columns, {0}, Array::scalar(9.7));
  EXPECT_EQ(memory, (Values{9, 1, 2, 9, 4, 5}));
}

TEST(Interface, SpellsEveryKindOfItem) {
  const Array x = numbered({2, 5});
  EXPECT_EQ(get(x, {ellipsis, new_axis, true}).shape(), (Shape{2, 5, 1, 1}));
  EXPECT_EQ(values_of(get(x, {Array::of({false, true}), Slice{1, -1}})), (Values{6, 7, 8}));
  EXPECT_EQ(values_of(get(x, {1, window(4, 3)}, {Mode::Drop, Array::scalar(-1)})),
            (Values{9, -1, -1}));
  EXPECT_EQ(values_of(embed(Array::of({3, 4}), {2}, {Array::of({0, 0})})), (Values{7, 0}));
  EXPECT_EQ(shape({3, kUnknown, 5}, {all, Slice{0, 3}, Slice{.step = 2}}), (Shape{3, kUnknown, 3}));
}

TEST(Interface, ExtremeSlicesDoNotOverflow) {
  constexpr auto kLowest = std::numeric_limits<std::int64_t>::min();
  constexpr auto kHighest = std::numeric_limits<std::int64_t>::max();
  const Array x = numbered({5});
  EXPECT_EQ(values_of(get(x, {Slice{1, {}, kHighest}})), Values{1});
  EXPECT_EQ(values_of(get(x, {Slice{kHighest, kLowest, kLowest}})), Values{4});
  EXPECT_EQ(values_of(get(x, {Slice{kLowest, kHighest}})), values_of(x));
  EXPECT_THROW(get(x, {kLowest}), IndexError);
  const Window extremes = window(Array::of({kLowest, kHighest}), 2);
  EXPECT_THROW(get(x, {extremes}), IndexError);
  EXPECT_EQ(values_of(get(x, {extremes}, {Mode::Wrap})), (Values{2, 3, 2, 3}));
  EXPECT_EQ(values_of(get(x, {extremes}, {Mode::Drop})), Values(4, 0));
}

TEST(Interface, ErrorsAreTypedAndChangeNothing) {
  const Array x = numbered({5});
  const std::array<int, 1> constant{};
  EXPECT_THROW(set(x, {Array::of({0, 9})}, Array::scalar(7)), IndexError);
  EXPECT_THROW(set(x, {all}, Array::of({1, 2})), ValueError);
  EXPECT_THROW(set(x, {all}, Array::scalar(0.5), {.reduce = Reduce::Add}), TypeError);
  EXPECT_THROW(set(Array::wrap(constant.data(), {1}), {0}, Array::scalar(1)), ValueError);
  EXPECT_THROW(x.data<float>(), TypeError);
  EXPECT_THROW(Array::empty({1LL << 40, 1LL << 40}, DType::UInt8), ValueError);
  EXPECT_THROW(Array::empty({1LL << 60}, DType::UInt8), MemoryError);
  EXPECT_EQ(values_of(x), (Values{0, 1, 2, 3, 4}));
}

TEST(Interface, ReadsAndPrintsText) {
  const Index index = parse_index("[1:-1,...,::-1]");
  EXPECT_EQ(to_string(index), "1:-1, ..., ::-1");
  EXPECT_EQ(values_of(get(numbered({3, 2}), index)), (Values{3, 2}));
  EXPECT_THROW(parse_index("1:x"), IndexError);
}

TEST(Interface, RecordsMoveAsBits) {
  struct Point {
    float x, y, z;
  };
  std::array<Point, 2> points{{{1, 2, 3}, {4, 5, 6}}};
  const Array last = get(Array::wrap(points.data(), {2}), {-1});
  EXPECT_EQ(last.data<Point>()->y, 5);
}

TEST(SmallVector, SpillsToTheHeapAndBack) {
  SmallVector<std::string, 2> words{"a", "b"};
  words.insert(1, std::string(100, 'c'));
  SmallVector<std::string, 2> copy = words;
  words.erase(1);
  EXPECT_EQ(copy[1].size(), 100);
  copy = std::move(words);
  EXPECT_EQ(copy, (SmallVector<std::string, 2>{"a", "b"}));
}

}  // namespace
}  // namespace slicekit
