#pragma once

#include <array>
#include <span>

#include "binding/python.hpp"
#include "slicekit/verbs.hpp"

namespace slicekit::python {

/// A call's arguments, as Python's fastest calling convention delivers them. The verbs use it
/// directly: a general dispatcher would take as long as a small slice does.
struct Call {
  bool has_only(int count) const { return keywords == nullptr && positional == count; }

  PyObject* const* arguments;
  Py_ssize_t positional;
  PyObject* keywords;
};

/// Passes a call on, unchanged, to the function that `bridge` finds.
inline nb::object delegate(const char* module, const char* name, const Call& call) {
  PyObject* function = bridge(module, name).function.ptr();
  return checked(entering_python([&] {
    return PyObject_Vectorcall(function, call.arguments, call.positional, call.keywords);
  }));
}

/// The first `required` of `names` may also be given by position; the others are optional.
void bind_arguments(const Call& call, const char* function, std::span<const char* const> names,
                    int required, std::span<nb::handle> values);

/// A value for each of `names`, null where none was given.
template <size_t N>
std::array<nb::handle, N> bind(const Call& call, const char* function,
                               const char* const (&names)[N], int required) {
  std::array<nb::handle, N> values;
  if (call.has_only(required)) {
    for (int i = 0; i < required; ++i) values[i] = call.arguments[i];
  } else {
    bind_arguments(call, function, names, required, values);
  }
  return values;
}

// Each of these gives the default for a null handle.
Mode to_mode(nb::handle name);
Reduce to_reduce(nb::handle name);
bool to_flag(nb::handle flag);

/// An integer, or a sequence of them. With `allows_unknown`, `None` is an unknown length.
Shape to_shape(nb::handle lengths, bool allows_unknown);

}  // namespace slicekit::python
