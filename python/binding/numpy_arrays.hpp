#pragma once

#include "binding/element_types.hpp"
#include "core/memory.hpp"
#include "slicekit/array.hpp"

namespace slicekit::python {

void import_numpy();

inline PyArrayObject* as_ndarray(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

/// The array's memory, which the caller must keep alive. Throws TypeError for a masked array.
Array borrow_ndarray(nb::handle array);

/// `numpy.asarray`, with a cast if `descr` is not null.
nb::object to_ndarray(nb::handle object, PyArray_Descr* descr);

/// A new C-contiguous array with the element type, and as a rule the class, of `like`.
nb::object new_ndarray(const Shape& shape, nb::handle like, Contents contents);

/// An ndarray of the same memory, which keeps the array's owner.
nb::object share_as_ndarray(const Array& array);

/// The same for memory that a Python object owns.
nb::object ndarray_over(const Array& array, nb::handle owner);

/// True while this thread is inside `to_ndarray`.
bool is_converting_for_slicekit();

/// True for records with bytes that belong to no field. In a view of some fields those bytes are
/// the other fields.
bool has_gaps(PyArray_Descr* descr);

}  // namespace slicekit::python
