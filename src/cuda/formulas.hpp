#pragma once

#include <array>
#include <limits>

#include "core/text.hpp"
#include "cuda/divisor.hpp"
#include "slicekit/errors.hpp"
#include "slicekit/small_vector.hpp"

// Nested loops as a formula for the offset of iteration n. For three steps of 100 bytes around five
// of 4 it is 4 n + 80 (n / 5): each loop but the innermost adds one division, unless it merges.
namespace slicekit::cuda {

struct Step {
  int64_t count;
  int64_t stride;
};

/// Outermost first.
using Steps = SmallVector<Step, 16>;

/// `stride` times n, plus the carries from `first` to `last` of a `Carries`.
struct Formula {
  constexpr bool is_linear() const { return first == last; }

  int64_t stride = 0;
  std::int16_t first = 0;
  std::int16_t last = 0;
  bool is_short = true;  ///< The numbers of its iterations fit 31 bits.
};

/// `jump` bytes each time that `period` iterations have passed.
struct Carry {
  Divisor<int64_t> period;
  int64_t jump;
};

/// The carries of all the formulas of one kernel.
template <int kCapacity>
struct Carries {
  Formula add(const Steps& steps) {
    Formula formula{0, count, count};
    int64_t period = 1;
    int64_t passed = 0;
    for (int i = steps.size() - 1; i >= 0; --i) {
      const Step step = steps[i];
      if (step.count == 1) continue;
      if (period == 1) {
        formula.stride = step.stride;
      } else if (step.stride != passed) {
        if (count == kCapacity) refuse();
        items[count] = {Divisor<int64_t>(period), step.stride - passed};
        formula.last = ++count;
      }
      period *= step.count;
      passed = step.count * step.stride;
    }
    formula.is_short = period <= std::numeric_limits<int>::max();
    return formula;
  }

  [[noreturn]] static void refuse() {
    fail<ValueError>("on a GPU, the arrays of a call can have ", kCapacity,
                     " axes in all that do not merge in memory; make them contiguous");
  }

  std::int16_t count = 0;
  Carry items[kCapacity];
};

/// The offsets of `kCount` items, `kApart` numbers apart. Those of items past the end mean nothing.
template <int kCount, int kApart, class Carries>
constexpr std::array<int64_t, kCount> evaluate(const Carries& carries, const Formula& formula,
                                               int64_t first) {
  std::array<int64_t, kCount> offsets{first * formula.stride};
  for (int i = 1; i < kCount; ++i) offsets[i] = offsets[i - 1] + kApart * formula.stride;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (int c = formula.first; c < formula.last; ++c) {
    const Carry& carry = carries.items[c];
    if (formula.is_short) {
      for (int i = 0; i < kCount; ++i)
        offsets[i] += carry.period.short_quotient(static_cast<std::uint32_t>(first) + i * kApart) *
                      carry.jump;
    } else {
      for (int i = 0; i < kCount; ++i)
        offsets[i] += carry.period.quotient(first + i * kApart) * carry.jump;
    }
  }
  return offsets;
}

template <class Carries>
constexpr int64_t evaluate(const Carries& carries, const Formula& formula, int64_t item) {
  return evaluate<1, 1>(carries, formula, item)[0];
}

}  // namespace slicekit::cuda
