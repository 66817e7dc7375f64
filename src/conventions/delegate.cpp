#include "conventions/delegate.hpp"

#include <utility>

#include "tensor/state.hpp"

namespace slicekit {
namespace {

thread_local Delegate* active_delegate = nullptr;

}  // namespace

Delegate::Delegate() : outer_(std::exchange(active_delegate, this)) {}
Delegate::~Delegate() { active_delegate = outer_; }

Delegate* Delegate::of(const Tensor& tensor) {
  const std::uint64_t trace = tensor.state()->origin().traced_in;
  return trace != 0 && active_delegate != nullptr && active_delegate->trace_ == trace
             ? active_delegate
             : nullptr;
}

std::int64_t settled_length(const Tensor& tensor, int axis) {
  if (Delegate* delegate = tensor.shape()[axis] == kUnknown ? Delegate::of(tensor) : nullptr) {
    Shape shape = tensor.shape();
    shape[axis] = delegate->length_of(tensor, axis);
    tensor.state()->array = Array::placeholder(shape, tensor.dtype());
  }
  return tensor.shape()[axis];
}

const Shape& settled_shape(const Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) settled_length(tensor, axis);
  return tensor.shape();
}

Bound settled(const Bound& bound) {
  Delegate* delegate = bound.is_on_host() ? nullptr : Delegate::of(bound.tensor());
  return delegate != nullptr ? Bound(delegate->integer_of(bound.tensor())) : bound;
}

}  // namespace slicekit
