#pragma once

#include "binding/arguments.hpp"

// The verbs as Python calls them. They convert arguments, and hold no indexing rule.
namespace slicekit::python {

nb::object get(const Call& call);
nb::object set(const Call& call);
nb::object updated(const Call& call);
nb::object embed(const Call& call);
nb::object shape(const Call& call);
nb::object explain(const Call& call);

}  // namespace slicekit::python
