#pragma once

#include "binding/python.hpp"

// Hands a call on plain NumPy arrays to the engine's `ShortLookup`, before any argument is
// converted. These return nothing, and have changed nothing, for any other call.
namespace slicekit::python::short_lookups {

nb::object get(nb::handle x, nb::handle subscript);
nb::object set(nb::handle x, nb::handle subscript, nb::handle value);
nb::object updated(nb::handle x, nb::handle subscript, nb::handle value);
nb::object explain(nb::handle x, nb::handle subscript);

}  // namespace slicekit::python::short_lookups
