#pragma once

#include "tensor/autograd/node.hpp"
#include "tensor/ops/op_index.hpp"

// What gradients need to know about selected elements that share a target.
namespace slicekit {

/// The group of an element that has no target.
inline constexpr int64_t kDropped = -1;

/// For each element that `op_index` selects in a tensor of `form`, the number, in C order, of the
/// last one with the same target, or `kDropped`.
Tensor groups_of(const Form& form, const OpIndex& op_index);

/// For each element, the product of the other factors in its group. It does not divide, so it and
/// all its derivatives are right where factors are zero.
Tensor product_of_others(const Tensor& groups, const Tensor& factors);

/// The parts of a minimum's or a maximum's gradient that go to what the target held `before` (at
/// position 0 of the result) and to each of `values` (at 1). Ties share it equally.
Tensor shares_of_extreme(const Form& form, const OpIndex& op_index, const Tensor& before,
                         const Tensor& values, Reduce reduce);

}  // namespace slicekit
