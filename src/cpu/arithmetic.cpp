
#include <algorithm>

#include "cpu/backend.hpp"
#include "cpu/kernels/arithmetic.hpp"
#include "cpu/kernels/kernel.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu {
namespace {

constexpr int64_t kLargestSum = sizeof(std::complex<double>);

/// A long row is cut into parts by its length alone, so that the threads do not decide the order.
void sum_row(DType dtype, byte* sum, const byte* row, int64_t length) {
  constexpr int64_t kMaxParts = 64;
  const SumKernel kernel = sum_kernel(dtype);
  const auto parts = static_cast<int>(std::min(length >> 15, kMaxParts));
  if (parts <= 1) return kernel(sum, row, length);
  const DType accumulator = accumulator_type(dtype);
  byte partial[kMaxParts * kLargestSum];
  parallel(threads_for(4.0 * static_cast<double>(length * dtype.size())), [&](Share share) {
    for (auto index = static_cast<int>(share.begin(parts)); index < share.end(parts); ++index) {
      const Share part{index, parts};
      kernel(partial + index * accumulator.size(), row + part.begin(length) * dtype.size(),
             part.end(length) - part.begin(length));
    }
  });
  sum_kernel(accumulator)(sum, partial, parts);
}

void sum_rows(const ArithmeticPlan& plan, byte* out, const byte* rows, Share share) {
  const DType result = sum_type(plan.dtype);
  const CastFunction narrow = cast_function(result, accumulator_type(plan.dtype));
  for (int64_t row = share.begin(plan.count); row < share.end(plan.count); ++row) {
    byte sum[kLargestSum];
    sum_row(plan.dtype, sum, rows + row * plan.summed * plan.dtype.size(), plan.summed);
    narrow(out + row * result.size(), sum, 0, 1);
  }
}

}  // namespace

void Cpu::run(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b) {
  const int threads =
      threads_for(3.0 * static_cast<double>(plan.count * plan.summed * plan.dtype.size()));
  parallel(static_cast<int>(std::min<int64_t>(threads, plan.count)), [&](Share share) {
    if (!plan.operation) return sum_rows(plan, out, a, share);
    binary_kernel(*plan.operation, plan.dtype)(plan, out, a, b, share.begin(plan.count),
                                               share.end(plan.count));
  });
}

}  // namespace slicekit::cpu
