#pragma once

#include <exception>

#include "binding/python.hpp"

namespace slicekit::python {

/// An operand that its framework is differentiating or tracing. The verbs and the conventions then
/// hand the call to that framework's bridge; to any other caller it is an error.
struct NeedsFramework : RuntimeError {
  NeedsFramework(const char* module, std::string_view reason)
      : RuntimeError(joined(reason,
                            ", which only get, set, updated, embed and the conventions pass on; ",
                            "call one of those, or give slicekit the plain values")),
        bridge_module(module) {}

  const char* bridge_module;
};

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
  } catch (...) {
    sleep_if_thread_is_ending(std::current_exception());
    set_python_error();
    return nullptr;
  }
}

}  // namespace slicekit::python
