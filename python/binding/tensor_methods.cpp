// Tensor's methods and operators, and the functions on tensors.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding/tensors.hpp"
#include "binding/value.hpp"
#include "docstrings.hpp"
#include "tensor/ops/op.hpp"
#include "tensor/state.hpp"

namespace slicekit::python {
namespace {

using nb::arg;

nb::handle class_object() { return reinterpret_cast<PyObject*>(tensor_class); }

const Tensor& self_in(nb::handle self) {
  if (!is_tensor(self)) fail<TypeError>("a method of Tensor was called on a ", class_name(self));
  return tensor_in(self);
}

template <class Function, class... Extras>
void method(const char* name, Function function, const Extras&... extras) {
  nb::cpp_function_def(function, nb::scope(class_object()), nb::name(name), nb::is_method(),
                       extras...);
}

template <class Getter>
void property(const char* name, const char* text, Getter getter, nb::handle setter = nb::none()) {
  class_object().attr(name) = nb::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))(
      nb::cpp_function(getter), setter, nb::none(), text);
}

std::optional<Tensor> to_optional_tensor(nb::handle object) {
  return object.is_none() ? std::nullopt : std::optional(to_tensor(object));
}

/// Python's numbers have no width, as in NumPy 2: they take the tensor's type if it is of their
/// kind.
Tensor other_operand(nb::handle other, DType dtype, bool is_compared) {
  const std::optional<DType> natural = python_number_type(other);
  if (!natural) return to_tensor(other);
  const bool is_float32_or_less = dtype.kind() == DType::Kind::Floating && dtype.size() <= 4;
  if (natural->kind() > dtype.kind())
    return to_value(other, is_float32_or_less ? DType::Complex64 : *natural);
  // An integer out of the tensor's range is an error in a sum, but compares like any other.
  if (is_compared && dtype.kind() == DType::Kind::Integer)
    return to_tensor(bridge("ndarrays", "comparable_integer")(other));
  return to_value(other, dtype, Reduce::Add);
}

void operation(const char* name, const char* reflected,
               Tensor (*function)(const Tensor&, const Tensor&)) {
  const auto define = [&](const char* method_name, bool is_reflected) {
    method(
        method_name,
        [function, is_reflected, is_compared = reflected == nullptr](
            nb::handle self, nb::handle other) -> nb::object {
          if (other.is_none() || PyUnicode_Check(other.ptr())) return nb::not_implemented();
          const Tensor operand = other_operand(other, self_in(self).dtype(), is_compared);
          return wrap(is_reflected ? function(operand, self_in(self))
                                   : function(self_in(self), operand));
        },
        arg().none());
  };
  define(name, false);
  if (reflected != nullptr) define(reflected, true);
}

void bind_operators() {
  operation("__add__", "__radd__", slicekit::operator+);
  operation("__sub__", "__rsub__", slicekit::operator-);
  operation("__mul__", "__rmul__", slicekit::operator*);
  operation("__lt__", nullptr, slicekit::operator<);
  operation("__le__", nullptr, slicekit::operator<=);
  operation("__gt__", nullptr, slicekit::operator>);
  operation("__ge__", nullptr, slicekit::operator>=);
  operation("__eq__", nullptr, equal);
  operation("__ne__", nullptr, not_equal);
  class_object().attr("__array_priority__") = 1000;  // `ndarray + Tensor` then comes here.
}

void bind_properties() {
  property("shape", doc::Tensor_shape,
           [](nb::handle self) { return to_python(self_in(self).shape()); });
  property("dtype", doc::Tensor_dtype,
           [](nb::handle self) { return nb::borrow(numpy_dtype_of(self_in(self).dtype())); });
  property("device", doc::Tensor_device,
           [](nb::handle self) { return self_in(self).device().name(); });
  property("requires_grad", doc::Tensor_requires_grad,
           [](nb::handle self) { return self_in(self).requires_grad(); });
  property("_is_traced", "", [](nb::handle self) { return self_in(self).is_traced(); });
  const auto clear = [](nb::handle self, nb::handle value) {
    if (!value.is_none()) fail<TypeError>("grad can only be set to None");
    self_in(self).clear_grad();
  };
  property(
      "grad", doc::Tensor_grad,
      [](nb::handle self) {
        const std::optional<Tensor> gradient = self_in(self).grad();
        return gradient ? wrap(*gradient) : nb::none();
      },
      nb::cpp_function(clear, arg(), arg().none()));
}

void bind_methods() {
  method(
      "numpy", [](nb::handle self) { return share_as_ndarray(self_in(self).array()); },
      doc::Tensor_numpy);
  method("_plain_numpy", [](nb::handle self) {
    if (is_converting_for_slicekit() && needs_graph(self_in(self))) {
      fail<TypeError>(
          "a list of tensors would lose their gradients and tracing; join them with "
          "slicekit.stack");
    }
    return share_as_ndarray(self_in(self).array());
  });
  method(
      "detach", [](nb::handle self) { return wrap(self_in(self).detach()); }, doc::Tensor_detach);
  method(
      "astype",
      [](nb::handle self, nb::handle dtype) { return wrap(self_in(self).astype(to_dtype(dtype))); },
      arg("dtype"), doc::Tensor_astype);
  method("sum", [](nb::handle self) { return wrap(self_in(self).sum()); }, doc::Tensor_sum);
  method(
      "backward",
      [](nb::handle self, nb::handle upstream) {
        self_in(self).backward(to_optional_tensor(upstream));
      },
      arg("grad") = nb::none(), doc::Tensor_backward);
}

void bind_devices() {
  method(
      "to",
      [](nb::handle self, nb::handle device) {
        const nb::object numbers = bridge("protocols", "device_numbers")(device);
        return wrap(self_in(self).to({static_cast<Device::Kind>(nb::cast<int>(numbers[0])),
                                      nb::cast<std::uint8_t>(numbers[1])}));
      },
      arg("device").none(), doc::Tensor_to);
  const auto exported_type = [](nb::handle self) {
    const DType dtype = self_in(self).dtype();
    const std::optional<DLDataType> type = dlpack_type_of(dtype);
    if (!type) fail<TypeError>("DLPack has no name for elements of ", dtype);
    return *type;
  };
  method("_exchange", [=](nb::handle self) {
    return exchange_object(self_in(self).array(), exported_type(self));
  });
  method("_relabel", [=](nb::handle self, const nb::capsule& capsule) {
    relabel(capsule, exported_type(self));
  });
}

void bind_functions(nb::module_& module) {
  module.def(
      "stack", [](nb::handle tensors, int axis) { return wrap(stack(to_tensors(tensors), axis)); },
      arg("tensors"), arg("axis") = 0, doc::stack);
  module.def(
      "concat",
      [](nb::handle tensors, int axis) { return wrap(concat(to_tensors(tensors), axis)); },
      arg("tensors"), arg("axis") = 0, doc::concat);
  module.def(
      "grad",
      [](nb::handle y, nb::handle xs, nb::handle upstream, bool create_graph) {
        const std::vector inputs = is_tensor(xs) ? std::vector{tensor_in(xs)} : to_tensors(xs);
        return mapped(grad(to_tensor(y), inputs, to_optional_tensor(upstream), create_graph), wrap);
      },
      arg("y"), arg("xs"), arg("grad") = nb::none(), arg("create_graph") = false, doc::grad);
}

}  // namespace

void bind_tensor_methods(nb::module_& module) {
  bind_operators();
  bind_properties();
  bind_methods();
  bind_devices();
  bind_functions(module);
  set_long_work_wrapper([](FunctionRef<void()> work) {
    Gil gil;
    gil.release();
    work();
  });
}

}  // namespace slicekit::python
