#include "cpu/kernels/means.hpp"

#include "core/means.hpp"

namespace slicekit::cpu {
namespace {

template <class T>
void clear_sums(byte* sums, int64_t count) {
  for (int64_t i = 0; i < count; ++i) store(sums + i * sizeof(MeanSum<T>), MeanSum<T>{});
}

template <class T>
void add_terms(byte* __restrict sums, const byte* __restrict terms, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    auto sum = load<MeanSum<T>>(sums + i * sizeof(MeanSum<T>));
    sum.add(load<T>(terms + i * sizeof(T)));
    store(sums + i * sizeof(sum), sum);
  }
}

double mean_of(double sum, int64_t count) { return sum / static_cast<double>(count); }

template <class T>
T mean_of(MeanSum<T> sum, int64_t count) {
  return sum.mean(count);
}

template <class T, class Sum>
void divide_sums(byte* __restrict means, const byte* __restrict sums, Divisors divisors) {
  for (int64_t row = 0; row < divisors.rows; ++row) {
    const int64_t count = divisors.counts[row] + divisors.extra;
    for (int64_t i = row * divisors.elements; i < (row + 1) * divisors.elements; ++i)
      store<T>(means + i * sizeof(T), mean_of(load<Sum>(sums + i * sizeof(Sum)), count));
  }
}

}  // namespace

MeanKernels mean_kernels(DType dtype) {
  return visit_mean_term(dtype, []<class T>(T /*type*/) {
    return MeanKernels{clear_sums<T>, add_terms<T>, divide_sums<T, MeanSum<T>>};
  });
}

void divide_doubles(byte* means, const byte* sums, Divisors divisors) {
  divide_sums<double, double>(means, sums, divisors);
}

}  // namespace slicekit::cpu
