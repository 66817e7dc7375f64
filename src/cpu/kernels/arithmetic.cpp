#include "cpu/kernels/arithmetic.hpp"

namespace slicekit::cpu {
namespace {

template <Binary kOperation, class T, class A, class B>
[[gnu::always_inline]] inline void for_each_result(byte* __restrict out, A a, B b, int64_t begin,
                                                   int64_t end) {
  for (int64_t i = begin; i < end; ++i) {
    const auto result = evaluate<kOperation, T>(a(i), b(i));
    store(out + i * sizeof(result), result);
  }
}

template <Binary kOperation, class T>
void run_binary(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b, int64_t begin,
                int64_t end) {
  const auto spaced = [](const byte* first, int64_t step) {
    return [=](int64_t i) { return load<T>(first + i * step); };
  };
  const auto constant = [](const byte* first) {
    return [value = load<T>(first)](int64_t /*i*/) { return value; };
  };
  // Only the built-in types get loops with constant steps, which the compiler vectorises.
  if (std::is_arithmetic_v<T> && !plan.a_is_constant) {
    if (plan.b_is_constant)
      return for_each_result<kOperation, T>(out, spaced(a, sizeof(T)), constant(b), begin, end);
    return for_each_result<kOperation, T>(out, spaced(a, sizeof(T)), spaced(b, sizeof(T)), begin,
                                          end);
  }
  if (std::is_arithmetic_v<T> && !plan.b_is_constant) {
    return for_each_result<kOperation, T>(out, constant(a), spaced(b, sizeof(T)), begin, end);
  }
  for_each_result<kOperation, T>(out, spaced(a, plan.a_is_constant ? 0 : sizeof(T)),
                                 spaced(b, plan.b_is_constant ? 0 : sizeof(T)), begin, end);
}

template <class T>
using Accumulator =
    std::conditional_t<kIsComplex<T>, Complex<double>,
                       std::conditional_t<std::is_integral_v<Working<T>>, std::uint64_t, double>>;

template <class T>
void run_sum(byte* sum, const byte* elements, int64_t count) {
  // Several running sums, so that each addition need not wait for the one before it.
  constexpr int kLanes = 8;
  Accumulator<T> lanes[kLanes] = {};
  const auto element = [&](int64_t i) {
    return convert<Accumulator<T>>(load<T>(elements + i * sizeof(T)));
  };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = lanes[lane] + element(i + lane);
  }
  Accumulator<T> total{};
  for (; i < count; ++i) total = total + element(i);
  for (int lane = 0; lane < kLanes && count >= kLanes; ++lane) total = total + lanes[lane];
  store(sum, total);
}

}  // namespace

BinaryKernel binary_kernel(Binary operation, DType dtype) {
  return visit_binary(operation, [dtype](auto constant) {
    return visit_number(dtype, []<class T>(T /*type*/) -> BinaryKernel {
      return run_binary<decltype(constant)::value, T>;
    });
  });
}

SumKernel sum_kernel(DType dtype) {
  return visit_number(dtype, []<class T>(T /*type*/) -> SumKernel { return run_sum<T>; });
}

}  // namespace slicekit::cpu
