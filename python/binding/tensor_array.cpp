#include "slicekit/tensor_array.hpp"

#include "binding/classes.hpp"
#include "binding/tensors.hpp"
#include "docstrings.hpp"

namespace slicekit::python {
namespace {

/// A list or a number takes the array's type and device; an array must have it.
Tensor element_for(const TensorArray& self, nb::handle element) {
  if (!self.dtype() || Operand::is_array(element)) return to_tensor(element);
  return to_value(element, *self.dtype()).to(self.device());
}

nb::object get_item(const TensorArray& self, nb::handle subscript) {
  if (!PySlice_Check(subscript.ptr())) return wrap(self[to_bound(subscript)]);
  return nb::cast(self[to_tensor_slice(subscript)]);
}

}  // namespace

void bind_tensor_array(nb::module_& module) {
  using nb::arg;
  nb::class_<TensorArray>(module, "TensorArray", doc::TensorArray)
      .def(
          "__init__",
          [](TensorArray* self, nb::handle dtype) {
            new (self) TensorArray(dtype.is_none() ? std::nullopt : std::optional(to_dtype(dtype)));
          },
          arg("dtype") = nb::none())
      .def(
          "append",
          [](TensorArray& self, nb::handle element) { self.append(element_for(self, element)); },
          arg("t"), doc::TensorArray_append)
      .def(
          "write",
          [](TensorArray& self, nb::handle position, nb::handle element) {
            self.write(to_bound(position), element_for(self, element));
          },
          arg("i"), arg("t"), doc::TensorArray_write)
      .def("__len__", &TensorArray::size)
      .def("__getitem__", get_item)
      .def("__iter__",
           [](nb::handle self) { return nb::iter(bridge("protocols", "elements")(self)); })
      .def_prop_ro(
          "dtype",
          [](const TensorArray& self) {
            return self.dtype() ? nb::borrow(numpy_dtype_of(*self.dtype())) : nb::none();
          },
          doc::TensorArray_dtype)
      .def_prop_ro(
          "shape",
          [](const TensorArray& self) {
            return self.shape() ? nb::object(to_python(*self.shape())) : nb::none();
          },
          doc::TensorArray_shape)
      .def(
          "stack", [](const TensorArray& self, int axis) { return wrap(self.stack(axis)); },
          arg("axis") = 0, doc::TensorArray_stack)
      .def(
          "concat", [](const TensorArray& self, int axis) { return wrap(self.concat(axis)); },
          arg("axis") = 0, doc::TensorArray_concat);
}

}  // namespace slicekit::python
