#pragma once

#include "binding/operand.hpp"
#include "slicekit/index.hpp"

namespace slicekit::python {

/// Finds the `Window` class. Call it once, at import.
void import_window_class();

/// What a Python subscript stands for, and the arrays that it borrows.
class PythonIndex {
 public:
  explicit PythonIndex(nb::handle subscript);

  const Index& index() const { return index_; }

 private:
  void add(nb::handle item);
  void add_unusual(nb::handle item);
  Array to_array(nb::handle object);

  Index index_;
  SmallVector<Operand, 2> operands_;
};

/// The tuple that spells `index` in Python. Its arrays are copied.
nb::tuple to_python(const Index& index);

}  // namespace slicekit::python
