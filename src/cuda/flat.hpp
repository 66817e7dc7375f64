#pragma once

#include "cuda/addressing.hpp"
#include "cuda/numbers.hpp"
#include "plan/flat.hpp"

// The kernels for a flat plan.
namespace slicekit::cuda {

struct EachPair {
  SLICEKIT_KERNEL_CODE void operator()(int64_t item) const {
    visit_number(dtype, [&]<class T>(T /*type*/) {
      const T p = at<T>(a + item * a_step);
      const T q = at<T>(b + item * b_step);
      visit_binary(operation, [&]<class Constant>(Constant /*operation*/) {
        auto result = evaluate<Constant::value, T>(p, q);
        at<decltype(result)>(out + item * sizeof(result)) = result;
      });
    });
  }

  Binary operation;
  DType dtype;
  byte* out;
  const byte* a;
  const byte* b;
  int64_t a_step;
  int64_t b_step;
};

/// Each of a row's parts is the sum of every so-many-th element, so neighbours read neighbours.
struct SumParts {
  SLICEKIT_KERNEL_CODE void operator()(int64_t item) const {
    const Divisor::Result part = parts.divide(item);
    Number sum;
    for (int64_t i = part.remainder; i < length; i += parts.value()) {
      const Number next = read_number(dtype, rows + (part.quotient * length + i) * dtype.size());
      sum = {next.form, combine<Reduce::Add>(sum.integer, next.integer), sum.pair + next.pair};
    }
    write_number(result, out + item * result.size(), sum);
  }

  DType dtype;
  DType result;
  byte* out;
  const byte* rows;
  int64_t length;
  Divisor parts;
};

/// The order of the additions depends on the length alone.
inline void sum_rows(DType dtype, DType result, byte* out, const byte* rows, int64_t count,
                     int64_t length) {
  constexpr int64_t kLongestPart = 64;
  if (length <= kLongestPart)
    return for_each_item(count, SumParts{dtype, result, out, rows, length, Divisor(1)});
  const int64_t parts = ceil_div(length, kLongestPart);
  const DType wide = accumulator_type(dtype);
  const Buffer<byte> partial(count * parts * wide.size());
  for_each_item(count * parts, SumParts{dtype, wide, partial.data(), rows, length, Divisor(parts)});
  sum_rows(wide, result, out, partial.data(), count, parts);
}

inline void run_flat(const FlatPlan& plan, byte* out, const byte* a, const byte* b) {
  if (!plan.operation)
    return sum_rows(plan.dtype, sum_type(plan.dtype), out, a, plan.count, plan.summed);
  const int64_t size = plan.dtype.size();
  for_each_item(plan.count, EachPair{*plan.operation, plan.dtype, out, a, b,
                                     plan.a_is_constant ? 0 : size, plan.b_is_constant ? 0 : size});
}

}  // namespace slicekit::cuda
