// The GPU's index arithmetic, on the host and far past 32 bits.
#include <gtest/gtest.h>

#include <limits>
#include <random>
#include <set>

#include "cuda/formulas.hpp"
#include "cuda/keys.hpp"
#include "plan/loops.hpp"

namespace slicekit::cuda {
namespace {

template <class Number>
void check_divisors() {
  constexpr int kBits = std::numeric_limits<Number>::digits;
  std::mt19937_64 random(1);
  const auto of_any_size = [&] {
    return static_cast<Number>(random() >> (64 - kBits + random() % kBits));
  };
  for (int i = 0; i < 100'000; ++i) {
    const Number divisor =
        i < 2 * kBits ? (Number{1} << i / 2) + i % 2 : std::max<Number>(of_any_size(), 1);
    const Number highest = std::numeric_limits<Number>::max();
    for (const Number number :
         {of_any_size(), divisor - 1, divisor, highest, highest / divisor * divisor - 1}) {
      const auto result = Divisor<Number>(divisor).divide(number);
      ASSERT_EQ(result.quotient, number / divisor);
      ASSERT_EQ(result.remainder, number % divisor);
      if constexpr (kBits < 32) {
        ASSERT_EQ(Divisor<int64_t>(divisor).short_quotient(number), number / divisor);
      }
    }
  }
}

TEST(Addressing, DividesWithoutDivision) {
  check_divisors<int>();
  check_divisors<int64_t>();
}

TEST(Addressing, AgreesWithTheCpuPast32Bits) {
  const Loops loops{
      {70'001, 0, -(int64_t{1} << 35)}, {100'003, 0, 1 << 18}, {5, 0, -7}, {3, 0, 1 << 20}};
  Steps steps;
  for (const Loop& loop : loops) steps.push_back({loop.count, loop.src});
  Carries<3> carries;
  const Formula formula = carries.add(steps);
  for (const int64_t first : {int64_t{0}, (int64_t{1} << 32) - 20, iterations(loops) - 40}) {
    Odometer expected(loops, first);
    for (int64_t item = first; item < first + 40; ++item, expected.advance())
      ASSERT_EQ(evaluate(carries, formula, item), expected.offsets().src);
  }
  EXPECT_THROW(carries.add(steps), ValueError);
}

// Random numbers would take 79% as many slots as there are targets.
TEST(Addressing, SpreadsEvenlySpacedTargetsOverTheSlots) {
  constexpr std::uint64_t kTargets = 1024;
  for (int shift = 0; shift < 50; ++shift) {
    std::set<std::uint64_t> slots;
    for (std::uint64_t i = 0; i < kTargets; ++i) slots.insert(hash_of(i << shift) % (2 * kTargets));
    EXPECT_GT(slots.size(), kTargets * 7 / 10) << shift;
  }
}

}  // namespace
}  // namespace slicekit::cuda
