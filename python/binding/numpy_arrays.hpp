#pragma once

#include "binding/numpy_api.hpp"
#include "core/memory.hpp"
#include "slicekit/array.hpp"

namespace slicekit::python {

void import_numpy();

inline PyArrayObject* as_ndarray(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

/// Throws TypeError for types that hold pointers.
DType dtype_of(PyArray_Descr* descr);

/// NumPy's own type for `dtype`, or null if it has none. The reference lives for ever.
PyArray_Descr* descr_of(DType dtype);

/// The array's memory, which the caller must keep alive. Throws TypeError for a masked array.
Array borrow_ndarray(nb::handle array);

/// `numpy.asarray`, with a cast if `descr` is not null.
nb::object to_ndarray(nb::handle object, PyArray_Descr* descr);

/// A new C-contiguous array with the element type, and as a rule the class, of `like`.
nb::object new_ndarray(const Shape& shape, nb::handle like, Contents contents);

/// A copy of an array whose type NumPy has.
nb::object copy_to_ndarray(const Array& array);

/// True for records with bytes that belong to no field. In a view of some fields those bytes are
/// the other fields.
bool has_gaps(PyArray_Descr* descr);

}  // namespace slicekit::python
