#include "binding/stand_ins.hpp"

#include <algorithm>

#include "binding/arguments.hpp"
#include "binding/errors.hpp"
#include "binding/index.hpp"
#include "binding/tensors.hpp"
#include "binding/value.hpp"
#include "tensor/ops/index_op.hpp"
#include "tensor/state.hpp"
#include "verbs/devices.hpp"
#include "verbs/integers.hpp"
#include "verbs/views.hpp"

namespace slicekit::python {
namespace {

/// Each framework takes an operand from the host as NumPy's array.
nb::object constant(const Array& array) { return share_as_ndarray(moved_to(array, {})); }

}  // namespace

Tensor PythonDelegate::stand_in_for(nb::handle object, const Shape& shape, DType dtype) {
  Tensor tensor = stand_in(shape, dtype);
  arrays_[tensor.state()->value] = nb::borrow(object);
  return tensor;
}

std::optional<Tensor> PythonDelegate::framework_stand_in(nb::handle object) {
  if (PyLong_CheckExact(object.ptr())) return std::nullopt;
  if (needs_graph(object)) {
    if (is_traced(object)) {
      fail<TypeError>(
          "a traced Tensor cannot be used with what PyTorch or JAX is differentiating or tracing");
    }
    return stand_in_for(object, tensor_in(object).shape(), tensor_in(object).dtype());
  }
  const nb::object found = bridge("_frameworks.conventions", "described")(object);
  if (found.is_none()) return std::nullopt;
  return stand_in_for(found[0], to_shape(found[1], true), to_dtype(found[2]));
}

Tensor PythonDelegate::subject(nb::handle object) {
  if (std::optional<Tensor> found = framework_stand_in(object)) return *found;
  const Tensor plain = to_tensor(object);
  return stand_in_for(object, plain.shape(), plain.dtype());
}

Tensor PythonDelegate::tensor(nb::handle object) {
  std::optional<Tensor> found = framework_stand_in(object);
  return found ? *found : to_tensor(object);
}

Tensor PythonDelegate::value(nb::handle object, DType target) {
  // The verb converts a number by its own rule.
  if (python_number_type(object)) return stand_in_for(object, {}, target);
  std::optional<Tensor> found = framework_stand_in(object);
  return found ? *found : to_value(object, target);
}

Bound PythonDelegate::bound(nb::handle object) {
  const bool is_list = PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
  std::optional<Tensor> found = is_list ? std::nullopt : framework_stand_in(object);
  if (!found) return to_bound(object);
  settled_shape(*found);
  return *found;
}

int64_t PythonDelegate::length_of(const Tensor& tensor, int axis) {
  const nb::object length = object_of(tensor).attr("shape")[axis];
  // Dask gives NaN for a length that it does not know.
  if (nb::isinstance<nb::float_>(length)) {
    fail<ValueError>("the length of axis ", axis,
                     " is not known; call the array's compute_chunk_sizes() first");
  }
  return to_clamped_integer(length);
}

int64_t PythonDelegate::integer_of(const Tensor& bound) {
  if (const std::optional<Array> values = values_of(bound)) return integer_in(*values);
  return to_clamped_integer(
      bridge("_frameworks.conventions", "integer_of")(object_of(bound), name_));
}

std::optional<Array> PythonDelegate::values_of(const Tensor& tensor) {
  return values_of(tensor.state()->value);
}

/// A view is taken here, because a framework that is tracing would trace its own.
std::optional<Array> PythonDelegate::values_of(int value) try {
  if (const std::optional<View> view = view_for(value)) {
    const std::optional<Array> whole = values_of(view->whole);
    return whole ? std::optional(view_at(*whole, view->index)) : std::nullopt;
  }
  const nb::handle object = arrays_.at(value);
  return Operand::is_array(object) ? std::optional(to_tensor(object).array()) : std::nullopt;
} catch (const NeedsFramework&) {
  return std::nullopt;
}

Tensor PythonDelegate::padded(const Tensor& mask, const Shape& shape) {
  return stand_in_for(
      bridge("_frameworks.conventions", "padded")(object_of(mask), to_python(shape)), shape,
      DType::Bool);
}

nb::object PythonDelegate::object_of(const Tensor& tensor) {
  return tensor.is_traced() ? object_of(tensor.state()->value) : constant(tensor.array());
}

nb::object PythonDelegate::object_of(int value) {
  const std::optional<View> view = view_for(value);
  if (!view) return arrays_.at(value);
  const nb::object whole = object_of(view->whole);
  return view->index.empty()
             ? whole
             : bridge("_frameworks.conventions", "get")(whole, to_python(view->index));
}

/// Whatever has no array of its own is a view, such as an entry of a list of bounds.
std::optional<PythonDelegate::View> PythonDelegate::view_for(int value) const {
  if (arrays_.contains(value)) return std::nullopt;
  const Instruction& read = *std::ranges::find(listing().instructions, value, &Instruction::result);
  return View{read.inputs[0], dynamic_cast<const IndexOp&>(*read.op).op_index().index({}, {})};
}

nb::tuple PythonDelegate::index_of(const VerbCall& call) {
  size_t holes = 0;
  const auto filled = [&](const Array& array) {
    return array.is_placeholder() ? object_of(call.subscript.operands().at(holes++))
                                  : constant(array);
  };
  return to_python(inferable_index(call.subscript, call.x.shape()), filled);
}

nb::object PythonDelegate::verb_call() {
  if (!call_) fail<RuntimeError>(name_, " called no verb");
  const VerbCall& call = *call_;
  return nb::make_tuple(
      object_of(call.x), index_of(call), name_of(call.mode),
      call.value ? object_of(*call.value) : nb::none(),
      call.reduce == Reduce::None ? nb::none() : nb::object(nb::str(name_of(call.reduce))),
      call.unique);
}

}  // namespace slicekit::python
