#pragma once

#include "binding/index.hpp"
#include "binding/tensors.hpp"

// The verbs, where an operand is a `Tensor`.
namespace slicekit::python {

/// `out` and `fill` may be null.
nb::object get_tensor(nb::handle x, const PythonIndex& index, nb::handle out, Mode mode,
                      nb::handle fill);
void set_tensor(nb::handle x, const Subscript& subscript, nb::handle value,
                const WriteOptions& options);
nb::object updated_tensor(nb::handle x, const PythonIndex& index, nb::handle value,
                          const WriteOptions& options);

}  // namespace slicekit::python
