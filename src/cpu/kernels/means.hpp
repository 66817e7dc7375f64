#pragma once

#include "core/basics.hpp"
#include "slicekit/dtype.hpp"

namespace slicekit::cpu {

/// The sums in each of some contiguous rows have `counts[row] + extra` terms.
struct Divisors {
  const int64_t* counts;
  int64_t rows;
  int64_t elements;
  int64_t extra;
};

using DivideFunction = void (*)(byte* means, const byte* sums, Divisors divisors);

/// For contiguous `MeanSum`s. The terms and the means have the type that they were asked for with.
struct MeanKernels {
  void (*clear)(byte* sums, int64_t count);
  void (*add)(byte* sums, const byte* terms, int64_t count);
  DivideFunction divide;
};

/// `dtype` is one that `mean_term_type` gives.
MeanKernels mean_kernels(DType dtype);

/// For sums that are plain float64.
void divide_doubles(byte* means, const byte* sums, Divisors divisors);

}  // namespace slicekit::cpu
