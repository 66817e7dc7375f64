#pragma once

#include "binding/python.hpp"

// NumPy has shortcuts for one short mask or array of positions, and is done before the general way
// has planned anything. These take the same cases, where every position is plainly inside the axis.
// They return null, and have changed nothing, for any other call.
namespace slicekit::python::short_lookups {

nb::object get(nb::handle x, nb::handle subscript);
nb::object set(nb::handle x, nb::handle subscript, nb::handle value);
nb::object updated(nb::handle x, nb::handle subscript, nb::handle value);

}  // namespace slicekit::python::short_lookups
