#pragma once

#include <optional>
#include <vector>

#include "tensor/ops/op.hpp"

namespace slicekit {

struct Joining {
  int axis;
  bool stacks;  ///< Along a new axis, and not along one that the parts have.
};

/// `range`, if given, holds the numbers of the first part to use and of the one after the last. The
/// parts that it leaves out need not fit, and their gradient is zero.
Tensor join(std::vector<Tensor> parts, Joining how,
            const std::optional<Tensor>& range = std::nullopt);

/// `axis` counted from the front. Throws ValueError if an array of `rank` has none such.
int checked_axis(int64_t axis, int rank);

}  // namespace slicekit
