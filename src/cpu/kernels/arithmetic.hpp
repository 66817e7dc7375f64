#pragma once

#include "plan/arithmetic.hpp"

namespace slicekit::cpu {

/// Computes results `begin` to `end` of a plan that has an operation.
using BinaryKernel = void (*)(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b,
                              int64_t begin, int64_t end);

BinaryKernel binary_kernel(Binary operation, DType dtype);

/// Stores the sum of `count` contiguous elements, as the accumulator's type.
using SumKernel = void (*)(byte* sum, const byte* elements, int64_t count);

SumKernel sum_kernel(DType dtype);

}  // namespace slicekit::cpu
