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

/// The same, but a type that the engine only moves gets a tag, from which `descr_of` finds it
/// again.
DType tagged_dtype_of(PyArray_Descr* descr);

/// From anything that names a type: NumPy's, PyTorch's, or a string such as "bfloat16".
DType to_dtype(nb::handle name);

/// As `descr_of`, with the minifloats of ml_dtypes, which is imported for them.
nb::handle numpy_dtype_of(DType dtype);

/// NumPy's own type for `dtype`, or null if it has none. The reference lives for ever.
PyArray_Descr* descr_of(DType dtype);

/// The array's memory, which the caller must keep alive. Throws TypeError for a masked array.
Array borrow_ndarray(nb::handle array);

/// `numpy.asarray`, with a cast if `descr` is not null.
nb::object to_ndarray(nb::handle object, PyArray_Descr* descr);

/// A new C-contiguous array with the element type, and as a rule the class, of `like`.
nb::object new_ndarray(const Shape& shape, nb::handle like, Contents contents);

/// An ndarray of the same memory, which keeps the array's owner.
nb::object share_as_ndarray(const Array& array);

/// True while this thread is inside `to_ndarray`.
bool is_converting_for_slicekit();

/// True for records with bytes that belong to no field. In a view of some fields those bytes are
/// the other fields.
bool has_gaps(PyArray_Descr* descr);

}  // namespace slicekit::python
