#pragma once

#include "binding/index.hpp"
#include "binding/value.hpp"

namespace slicekit::python {

/// Finds the `Part` class. Call it once, at import.
void import_part_class();

extern PyObject* part_class;

inline bool is_part(nb::handle object) { return object.type().ptr() == part_class; }

/// The type that a scale is converted to, if it is one of Python's numbers, beside an x of `dtype`.
DType scale_target(nb::handle scale, DType dtype);

/// The attributes of a `Part`. The scale is null if it has none.
struct PartFields {
  explicit PartFields(nb::handle part);

  nb::object x;
  nb::object index;
  nb::object scale;
  nb::object mode;
  nb::object fill;
};

/// A part whose x and scale are arrays with values, and the arrays that it borrows.
class PythonPart : Immovable {
 public:
  PythonPart(const PartFields& fields, const PythonIndex& index);

  const Operand& x() const { return x_; }
  const Part& part() const { return part_; }
  void join_streams() const;

 private:
  Operand x_;
  const PythonIndex& index_;
  PythonReadMode options_;
  Deferred<Value> scale_;
  Part part_;
};

TensorPart to_tensor_part(const PartFields& fields, const PythonIndex& index);

}  // namespace slicekit::python
