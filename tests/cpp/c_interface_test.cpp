// slicekit.h, through its shared library.
#include <gtest/gtest.h>
#include <slicekit/slicekit.h>

#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace {

using Ints = std::vector<int>;

/// A tensor of int32 that owns its memory.
struct Owned {
  Owned(Ints elements, std::vector<int64_t> lengths)
      : values(std::move(elements)), shape(std::move(lengths)) {}
  Owned(std::initializer_list<int> elements) : Owned(elements, {std::ssize(elements)}) {}
  Owned(const Owned&) = delete;

  Ints values;
  std::vector<int64_t> shape;
  DLTensor tensor{values.data(),
                  {kDLCPU, 0},
                  static_cast<int>(shape.size()),
                  {kDLInt, 32, 1},
                  shape.data(),
                  nullptr,
                  0};
};

slicekit_index text(const char* text, const DLTensor* array = nullptr) {
  return {text, array, array != nullptr, nullptr, 0};
}

slicekit_part plain(const Owned& value) { return {&value.tensor, nullptr, nullptr, 0, nullptr}; }

class CInterface : public testing::Test {
 protected:
  Ints got(const std::vector<slicekit_item>& items, const slicekit_options& options = {}) {
    const slicekit_index index{nullptr, nullptr, 0, items.data(), items.size()};
    std::vector<int64_t> shape(SLICEKIT_MAX_RANK);
    int32_t rank = 0;
    EXPECT_EQ(slicekit_shape(x_.shape.data(), 2, &index, &options, shape.data(), &rank), 0);
    shape.resize(rank);
    const Owned out(Ints(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies())),
                    shape);
    EXPECT_EQ(slicekit_get(&x_.tensor, &index, &out.tensor, &options), 0) << slicekit_last_error();
    return out.values;
  }

  static slicekit_item item(int32_t kind, const Owned* array = nullptr, int64_t size = 0) {
    return {kind, 0, 0, 0, array ? &array->tensor : nullptr, size, -1, nullptr, nullptr};
  }

  static void expect(slicekit_status status, slicekit_status wanted, const char* cause) {
    EXPECT_EQ(status, wanted);
    EXPECT_NE(std::string(slicekit_last_error()).find(cause), std::string::npos)
        << slicekit_last_error();
  }

  Owned x_{{0, 1, 2, 3, 4, 5}, {2, 3}};
};

TEST_F(CInterface, TakesEveryKindOfItem) {
  const Owned pair{1, 0}, starts{-1}, offsets{0, 1, 3}, column({2, 0}, {2, 1}), nine({9}, {});
  slicekit_item last = item(SLICEKIT_INTEGER), backwards = item(SLICEKIT_SLICE);
  last.start = backwards.step = -1;
  backwards.start = backwards.stop = SLICEKIT_NONE;
  EXPECT_EQ(got({}), x_.values);
  EXPECT_EQ(got({last, item(SLICEKIT_NEW_AXIS), backwards}), (Ints{5, 4, 3}));
  EXPECT_EQ(got({item(SLICEKIT_ELLIPSIS), item(SLICEKIT_ARRAY, &pair)}), (Ints{1, 0, 4, 3}));
  EXPECT_EQ(got({item(SLICEKIT_SEGMENTS, &offsets), last}), (Ints{2, 5, 5}));
  EXPECT_EQ(got({item(SLICEKIT_ALONG, &column)}), (Ints{2, 3}));
  EXPECT_EQ(got({item(SLICEKIT_OUTER), item(SLICEKIT_ARRAY, &pair), item(SLICEKIT_ARRAY, &pair)}),
            (Ints{4, 3, 1, 0}));
  slicekit_options options{};
  options.mode = SLICEKIT_DROP;
  options.fill = &nine.tensor;
  EXPECT_EQ(got({item(SLICEKIT_ALL), item(SLICEKIT_WINDOW, &starts, 2)}, options),
            (Ints{9, 0, 9, 3}));
  options.mode = SLICEKIT_REFLECT;
  EXPECT_EQ(got({last, item(SLICEKIT_WINDOW, &starts, 2)}, options), (Ints{4, 3}));
}

TEST_F(CInterface, InfersShapesWithoutData) {
  Owned rows({}, {SLICEKIT_UNKNOWN});
  const slicekit_index index = text("?, 1:", &rows.tensor);
  std::vector<int64_t> shape(SLICEKIT_MAX_RANK);
  int32_t rank = 0;
  ASSERT_EQ(slicekit_shape(x_.shape.data(), 2, &index, nullptr, shape.data(), &rank), 0);
  shape.resize(rank);
  EXPECT_EQ(shape, (std::vector<int64_t>{SLICEKIT_UNKNOWN, 2}));
}

TEST_F(CInterface, WritesPartsIntoAnyOut) {
  const Owned rows{1, 1, 0}, ten({10}, {});
  Owned out(Ints(6, -1), {2, 3});
  const slicekit_index from = text("?", &rows.tensor), to = text("[[0, 0, 1]]");
  const slicekit_part part{&x_.tensor, &from, &ten.tensor, 0, nullptr};
  ASSERT_EQ(slicekit_embed(&part, &to, &out.tensor, nullptr), 0);
  EXPECT_EQ(out.values, (Ints{60, 80, 100, 0, 10, 20}));

  int64_t columns_first[] = {1, 2};
  out.tensor.strides = columns_first;
  slicekit_options options{};
  options.reduce = SLICEKIT_MEAN;
  ASSERT_EQ(slicekit_updated(&x_.tensor, &to, &part, &out.tensor, &options), 0);
  EXPECT_EQ(out.values, (Ints{20, 1, 27, 7, 34, 12}));

  options.exclude_self = true;
  ASSERT_EQ(slicekit_updated(&x_.tensor, &to, &part, &x_.tensor, &options), 0);
  EXPECT_EQ(x_.values, (Ints{30, 40, 50, 0, 10, 20}));
}

TEST_F(CInterface, FailsWithAStatusAndChangesNothing) {
  const Owned out(Ints(6, -1), {2, 3}), row{7, 8, 9};
  const slicekit_part value = plain(row);
  const slicekit_index outside = text("[[0, 2]]"), malformed = text("1::2:3"), first = text("0");
  expect(slicekit_get(&x_.tensor, &outside, &out.tensor, nullptr), SLICEKIT_INDEX_ERROR, "index 2");
  expect(slicekit_set(&x_.tensor, &outside, &value, nullptr), SLICEKIT_INDEX_ERROR, "index 2");
  expect(slicekit_embed(&value, &outside, &out.tensor, nullptr), SLICEKIT_INDEX_ERROR, "index 2");
  expect(slicekit_updated(&x_.tensor, &outside, &value, &out.tensor, nullptr), SLICEKIT_INDEX_ERROR,
         "index 2");
  expect(slicekit_get(&x_.tensor, &malformed, &out.tensor, nullptr), SLICEKIT_INDEX_ERROR,
         "column");
  expect(slicekit_get(&x_.tensor, &first, &out.tensor, nullptr), SLICEKIT_VALUE_ERROR, "shape");
  expect(slicekit_get(nullptr, nullptr, &out.tensor, nullptr), SLICEKIT_VALUE_ERROR, "x is null");
  slicekit_options options{};
  options.reduce = 17;
  expect(slicekit_set(&x_.tensor, &first, &value, &options), SLICEKIT_VALUE_ERROR, "reduction 17");
  int64_t far[] = {int64_t{1} << 62, 1};
  DLTensor malformed_x = x_.tensor;
  malformed_x.strides = far;
  expect(slicekit_get(&malformed_x, nullptr, &out.tensor, nullptr), SLICEKIT_VALUE_ERROR,
         "strides");
  malformed_x = x_.tensor;
  malformed_x.device = {kDLCUDA, 256};
  expect(slicekit_get(&malformed_x, nullptr, &out.tensor, nullptr), SLICEKIT_VALUE_ERROR,
         "GPU 256");
  x_.tensor.dtype.code = kDLFloat;
  expect(slicekit_get(&x_.tensor, nullptr, &out.tensor, nullptr), SLICEKIT_TYPE_ERROR, "float32");
  EXPECT_EQ(out.values, Ints(6, -1));
  EXPECT_EQ(x_.values, (Ints{0, 1, 2, 3, 4, 5}));
  std::thread([] { EXPECT_STREQ(slicekit_last_error(), ""); }).join();
}

TEST_F(CInterface, ReportsThatTheHostHasNoMemory) {
  const slicekit_allocator empty{[](void*, size_t) -> void* { return nullptr; },
                                 [](void*, void*, size_t) {}, nullptr};
  ASSERT_EQ(slicekit_set_allocator(&empty), 0);
  const slicekit_index backwards = text("::-1");
  expect(slicekit_get(&x_.tensor, &backwards, &x_.tensor, nullptr), SLICEKIT_MEMORY_ERROR,
         "allocate");
  ASSERT_EQ(slicekit_set_allocator(nullptr), 0);
  EXPECT_EQ(slicekit_get(&x_.tensor, &backwards, &x_.tensor, nullptr), 0);
  EXPECT_EQ(x_.values, (Ints{3, 4, 5, 0, 1, 2}));
}

}  // namespace
