#pragma once

#include <dlpack/dlpack.h>

#include <optional>

#include "binding/numpy_api.hpp"
#include "slicekit/dtype.hpp"

// The engine's element types, to and from NumPy's and DLPack's. Each type that the engine only
// moves gets a tag and its owner's name, so that two arrays hold the same type if their `DType`s
// are equal.
namespace slicekit::python {

/// Call it once, after NumPy has been imported.
void prepare_element_types();

/// Throws TypeError for types that hold pointers.
DType dtype_of(PyArray_Descr* descr);

/// Throws TypeError unless the elements are whole bytes.
DType dtype_of(DLDataType type);

/// From anything that names a type: NumPy's, PyTorch's, or a string such as "bfloat16".
DType to_dtype(nb::handle name);

/// NumPy's own type, or that of ml_dtypes. It lives for ever. Throws TypeError if there is none.
PyArray_Descr* descr_of(DType dtype);

inline nb::handle numpy_dtype_of(DType dtype) {
  return reinterpret_cast<PyObject*>(descr_of(dtype));
}

/// True for NumPy's records.
bool has_fields(DType dtype);

/// Dates, long doubles and byte-swapped numbers have arithmetic, but only NumPy knows it.
bool only_numpy_can_reduce(DType dtype);

/// Empty for a type that only NumPy has.
std::optional<DLDataType> dlpack_type_of(DType dtype);

}  // namespace slicekit::python
