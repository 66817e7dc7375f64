// The kernels for an arithmetic plan.
#include "cuda/methods.hpp"
#include "cuda/reducers.hpp"

namespace slicekit::cuda {
namespace {

struct EachPair {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const int64_t item = block * kThreads + thread;
    if (item >= count) return;
    visit_number(dtype, [&]<class T>(T /*type*/) {
      const T p = read<T>(a + item * a_step);
      const T q = read<T>(b + item * b_step);
      visit_binary(operation, [&]<class Constant>(Constant /*operation*/) {
        const auto result = slicekit::evaluate<Constant::value, T>(p, q);
        write(out + item * sizeof(result), result);
      });
    });
  }

  int64_t count;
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
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const int64_t item = block * kThreads + thread;
    if (item >= count) return;
    const auto part = parts.divide(item);
    const Wide sum = visit_number(dtype, [&]<class T>(T /*type*/) {
      using Real = std::conditional_t<kIsComplex<T>, Complex<double>, double>;
      using Total = std::conditional_t<std::is_integral_v<Working<T>>, int64_t, Real>;
      Total total{};
      for (int64_t i = part.remainder; i < length; i += parts.value()) {
        const T next = read<T>(rows + (part.quotient * length + i) * sizeof(T));
        total = combine<Reduce::Add>(total, convert<Total>(next));
      }
      return to_bits(total);
    });
    write_number(result, out + item * result.size(), AnyReducer::cast(result, wide, sum));
  }

  int64_t count;
  DType dtype;
  DType wide;
  DType result;
  byte* out;
  const byte* rows;
  int64_t length;
  Divisor<int64_t> parts;
};

/// The order of the additions depends on the length alone.
void sum_rows(DType dtype, DType result, byte* out, const byte* rows, int64_t count,
              int64_t length) {
  constexpr int64_t kLongestPart = 64;
  const int64_t parts = std::max<int64_t>(ceil_div(length, kLongestPart), 1);
  const DType wide = accumulator_type(dtype);
  const auto sum_parts = [&](DType type, byte* to) {
    launch(ceil_div(count * parts, kThreads),
           SumParts{count * parts, dtype, wide, type, to, rows, length, Divisor<int64_t>(parts)});
  };
  if (parts == 1) return sum_parts(result, out);
  const Buffer<byte> partial(count * parts * wide.size());
  sum_parts(wide, partial.data());
  sum_rows(wide, result, out, partial.data(), count, parts);
}

}  // namespace

void run(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b) {
  if (!plan.operation)
    return sum_rows(plan.dtype, sum_type(plan.dtype), out, a, plan.count, plan.summed);
  const int64_t size = plan.dtype.size();
  launch(ceil_div(plan.count, kThreads),
         EachPair{plan.count, *plan.operation, plan.dtype, out, a, b, plan.a_is_constant ? 0 : size,
                  plan.b_is_constant ? 0 : size});
}

}  // namespace slicekit::cuda
