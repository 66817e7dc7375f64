#pragma once

#include <nanobind/nanobind.h>

#include "core/text.hpp"

// What every part of the binding needs from Python.
namespace slicekit::python {

namespace nb = nanobind;

/// Takes a new reference from the C API, or throws the error that it set.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

/// A name that lives for ever, and that Python compares by address.
inline PyObject* interned(const char* name) {
  return checked(PyUnicode_InternFromString(name)).release().ptr();
}

inline const char* class_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

/// A function from a module of `slicekit._bridges`, which handles what is rare and particular to
/// one library. Both names are literals, so their addresses identify them.
nb::handle bridge(const char* module, const char* name);

}  // namespace slicekit::python
