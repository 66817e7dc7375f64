#pragma once

#include "binding/python.hpp"
#include "slicekit/tensor.hpp"

// Python's `Tensor`. It is a plain C type, because a view must cost no more than NumPy's does.
namespace slicekit::python {

struct TensorObject {
  PyObject base;
  Tensor tensor;
  PyObject* weak_references;
};

extern PyTypeObject* tensor_class;

inline bool is_tensor(nb::handle object) { return Py_TYPE(object.ptr()) == tensor_class; }
inline const Tensor& tensor_in(nb::handle object) {
  return reinterpret_cast<TensorObject*>(object.ptr())->tensor;
}
inline bool is_traced(nb::handle object) {
  return is_tensor(object) && tensor_in(object).is_traced();
}

nb::object wrap(Tensor tensor);

/// Adds `Tensor`, and the functions on tensors, to the module.
void bind_tensor(nb::module_& module);
void bind_tensor_methods(nb::module_& module);

}  // namespace slicekit::python
