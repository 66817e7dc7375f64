#pragma once

#include "plan/arithmetic.hpp"

namespace slicekit::cpu {

/// A sum has the same bits for any number of threads.
void run(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b);

}  // namespace slicekit::cpu
