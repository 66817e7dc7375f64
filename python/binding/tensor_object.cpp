#include "binding/tensor_object.hpp"

#include <nanobind/stl/string.h>
#include <structmember.h>

#include "binding/errors.hpp"
#include "binding/index.hpp"
#include "binding/tensors.hpp"
#include "binding/value.hpp"
#include "docstrings.hpp"
#include "tensor/program/tracer.hpp"
#include "tensor/state.hpp"
#include "verbs/operands.hpp"

namespace slicekit::python {

PyTypeObject* tensor_class = nullptr;

namespace {

PyObject* construct_tensor(PyTypeObject* /*type*/, PyObject* arguments, PyObject* keywords) {
  static const char* names[] = {"array", "requires_grad", nullptr};
  PyObject* array = nullptr;
  int requires_grad = 0;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "O|p:Tensor", const_cast<char**>(names),
                                  &array, &requires_grad) == 0)
    return nullptr;
  return guarded([&] {
    if (is_tensor(array)) return wrap(tensor_in(array).detach(requires_grad != 0));
    const Array shared = to_tensor(array).array();
    // The array may be one that the traced function captures, which must stay as it is.
    return wrap(Tensor(Tracer::active_id() == 0 ? shared : copy_as(shared, shared.dtype()),
                       requires_grad != 0));
  });
}

void destroy(PyObject* self) {
  auto* object = reinterpret_cast<TensorObject*>(self);
  if (object->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  std::destroy_at(&object->tensor);
  PyObject_Free(self);
  Py_DECREF(tensor_class);
}

PyObject* get_tensor_item(PyObject* self, PyObject* subscript) {
  return guarded([&] {
    const PythonIndex index(subscript, &tensor_in(self).state()->array.shape());
    return wrap(index.is_traced() ? tensor_in(self)[index.subscript()]
                                  : indexed(tensor_in(self), index.index()));
  });
}

/// True if the object has no name, and only the statement that is running holds it.
bool is_temporary(PyObject* object) {
#if PY_VERSION_HEX >= 0x030E0000
  return PyUnstable_Object_IsUniqueReferencedTemporary(object) != 0;
#else
  return Py_REFCNT(object) == 1;
#endif
}

int set_tensor_item(PyObject* self, PyObject* subscript, PyObject* value) {
  const nb::object done = nb::steal(guarded([&] {
    const Tensor& tensor = tensor_in(self);
    if (value == nullptr) fail<ValueError>("cannot delete elements of a Tensor");
    if (is_temporary(self) && is_unreachable_copy(tensor)) raise_chained_assignment();
    const PythonIndex index(subscript, &tensor.shape());
    const nb::object assigned = as_assigned(value, tensor.state()->array, index.index());
    set(tensor, index.subscript(), to_value_for(assigned, tensor));
    note_write(tensor);
    return nb::none();
  }));
  return done ? 0 : -1;
}

void make_class() {
  static PyMemberDef members[] = {{"__weaklistoffset__", T_PYSSIZET,
                                   offsetof(TensorObject, weak_references), READONLY, nullptr},
                                  {}};
  static PyType_Slot slots[] = {{Py_tp_doc, const_cast<char*>(doc::Tensor_with_signature)},
                                {Py_tp_new, reinterpret_cast<void*>(construct_tensor)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                                {Py_mp_subscript, reinterpret_cast<void*>(get_tensor_item)},
                                {Py_mp_ass_subscript, reinterpret_cast<void*>(set_tensor_item)},
                                {Py_tp_members, members},
                                {}};
  static PyType_Spec spec = {"slicekit.Tensor", sizeof(TensorObject), 0, Py_TPFLAGS_DEFAULT, slots};
  tensor_class = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

}  // namespace

nb::object wrap(Tensor tensor) {
  TensorObject* object = PyObject_New(TensorObject, tensor_class);
  if (object == nullptr) nb::raise_python_error();
  std::construct_at(&object->tensor, std::move(tensor));
  object->weak_references = nullptr;
  return nb::steal(&object->base);
}

void bind_tensor(nb::module_& module) {
  make_class();
  module.attr("Tensor") = nb::handle(reinterpret_cast<PyObject*>(tensor_class));
  bind_tensor_methods(module);
}

}  // namespace slicekit::python
