#pragma once

#include "binding/index.hpp"
#include "binding/tensors.hpp"

// The verbs, where an operand is a `Tensor`.
namespace slicekit::python {

/// `fill` may be null.
ReadOptions tensor_read_options(const Tensor& x, const Index& index, Mode mode, nb::handle fill);

/// Throws unless `set` can write `x`, with operands that may need a graph.
Tensor target_tensor(nb::handle x, bool needs_graph);

/// `out` and `fill` may be null.
nb::object get_tensor(nb::handle x, const PythonIndex& index, nb::handle out, Mode mode,
                      nb::handle fill);
void set_tensor(nb::handle x, const Subscript& subscript, nb::handle value,
                const WriteOptions& options);
nb::object updated_tensor(nb::handle x, const PythonIndex& index, nb::handle value,
                          const WriteOptions& options);

}  // namespace slicekit::python
