#pragma once

#include <vector>

#include "binding/operand.hpp"
#include "binding/tensor_object.hpp"

// Conversions between Python's objects and tensors.
namespace slicekit::python {

/// A tensor as it is. Any other array is shared, and kept alive; a list or a number is copied.
Tensor to_tensor(nb::handle object);
std::vector<Tensor> to_tensors(nb::handle sequence);

/// As a value for `set` is converted.
Tensor to_value(nb::handle object, DType target, Reduce reduce = Reduce::None);

/// The same for one tensor. A list of several values goes to its device.
Tensor to_value_for(nb::handle object, const Tensor& target, Reduce reduce = Reduce::None);

/// If x is on a GPU, and its library has a stream, the work on tensors goes on that stream while
/// this lives, and takes its arrays from that library's allocator.
class CallOn {
 public:
  explicit CallOn(nb::handle x);

 private:
  Deferred<GpuCall> call_;
};

/// An integer, or an integer array of any library with one element.
Bound to_bound(nb::handle object);
std::optional<Bound> to_optional_bound(nb::handle object);
TensorSlice to_tensor_slice(nb::handle slice);

/// Tells the library whose memory the tensor shares that it was written.
void note_write(const Tensor& tensor);

/// True for a tensor whose values alone would not say all: it is traced, or has a gradient.
bool needs_graph(const Tensor& tensor);
inline bool needs_graph(nb::handle object) {
  return is_tensor(object) && needs_graph(tensor_in(object));
}

/// A new result as an array of `like`'s library, unless it needs to stay a tensor.
nb::object result_like(nb::handle like, const Tensor& result);
nb::object array_like(nb::handle like, const Array& result);

}  // namespace slicekit::python
