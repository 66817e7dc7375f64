// The GPU's index arithmetic, on the host and far past 32 bits.
#include "cuda/addressing.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <random>

namespace slicekit::cuda {
namespace {

TEST(Addressing, DividesWithoutDivision) {
  std::mt19937_64 random(1);
  const auto of_any_size = [&] { return static_cast<int64_t>(random() >> (1 + random() % 63)); };
  for (int i = 0; i < 100'000; ++i) {
    const int64_t divisor = i < 63 ? int64_t{1} << i : std::max<int64_t>(of_any_size(), 1);
    for (const int64_t number :
         {of_any_size(), divisor - 1, divisor, std::numeric_limits<int64_t>::max()}) {
      const Divisor::Result result = Divisor(divisor).divide(number);
      ASSERT_EQ(result.quotient, number / divisor);
      ASSERT_EQ(result.remainder, number % divisor);
    }
  }
}

TEST(Addressing, AgreesWithTheCpuPast32Bits) {
  const Loops loops{{70'001, 6'000'000, -(int64_t{1} << 35)},
                    {100'003, 60, 1 << 18},
                    {5, 12, -7},
                    {3, 4, 1 << 20}};
  const Digits digits(loops);
  for (const int64_t first : {int64_t{0}, (int64_t{1} << 32) - 20, iterations(loops) - 40}) {
    Odometer expected(loops, first);
    Cursor cursor(digits, first);
    for (int64_t item = first; item < first + 40; ++item, expected.advance(), cursor.advance()) {
      ASSERT_EQ(digits.at(item).dst, expected.offsets().dst);
      ASSERT_EQ(digits.at(item).src, expected.offsets().src);
      ASSERT_EQ(cursor.source(), expected.offsets().src);
    }
  }
}

}  // namespace
}  // namespace slicekit::cuda
