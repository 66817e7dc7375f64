#pragma once

#include <optional>

#include "core/arithmetic.hpp"

namespace slicekit {

/// Arithmetic on contiguous operands of one type. It writes `count` results.
struct ArithmeticPlan {
  /// Without one, each result is the sum of the next `summed` elements of `a`.
  std::optional<Binary> operation;
  DType dtype;
  int64_t count;
  int64_t summed = 1;
  bool a_is_constant = false;  ///< One element that stands for all.
  bool b_is_constant = false;
};

}  // namespace slicekit
