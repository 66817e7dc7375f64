#pragma once

#include <nanobind/nanobind.h>

#include <limits>

#include "binding/gil.hpp"
#include "core/basics.hpp"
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

/// `name` comes from `interned`.
inline nb::object attribute(nb::handle object, PyObject* name) {
  return checked(PyObject_GetAttr(object.ptr(), name));
}

inline const char* class_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

[[noreturn]] inline void reject_slice_bound(nb::handle bound) {
  fail<TypeError>(
      "slice indices must be integers or None or have an __index__ method, but one is a ",
      class_name(bound));
}

/// A bound of any size, which Python clamps.
inline int64_t to_clamped_integer(nb::handle bound) {
  if (!PyLong_CheckExact(bound.ptr()) && PyIndex_Check(bound.ptr()) == 0) reject_slice_bound(bound);
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(bound.ptr(), &overflow);
  if (value != -1) return value;
  if (PyErr_Occurred()) nb::raise_python_error();
  return overflow == 0 ? value : overflow * std::numeric_limits<int64_t>::max();
}

/// `None` stands for an unknown length.
nb::tuple to_python(const Shape& shape);

/// A function that is written in Python, and lives for ever.
struct Callback {
  template <class... Arguments>
  nb::object operator()(Arguments&&... arguments) const {
    return entering_python([&] { return function(std::forward<Arguments>(arguments)...); });
  }

  nb::handle function;
};

/// A function from a module of `slicekit._fallbacks`, which handles what is rare and particular to
/// one library. A name that starts with an underscore is one of `slicekit` itself. Both names are
/// literals, so their addresses identify them.
Callback bridge(const char* module, const char* name);

}  // namespace slicekit::python
