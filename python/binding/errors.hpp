#pragma once

#include <exception>

#include "binding/python.hpp"

namespace slicekit::python {

/// Adds slicekit's own exception classes, and has nanobind translate the engine's errors.
void bind_errors(nb::module_& module);

/// Sets the Python exception that stands for the one being handled.
void set_python_error();

[[noreturn]] void raise_chained_assignment();

/// Runs `body` for the C API: its result as a new reference, or null with an exception set.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return body().release().ptr();
  } catch (const std::exception&) {
    set_python_error();
    return nullptr;
  }
}

}  // namespace slicekit::python
