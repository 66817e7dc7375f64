#pragma once

#include "binding/operand.hpp"
#include "slicekit/tensor.hpp"

namespace slicekit::python {

/// Those of `slicekit._index`.
struct ItemClasses {
  nb::handle window;
  nb::handle segments;
  nb::handle along;
  nb::handle outer;
};

extern ItemClasses item_classes;

/// Finds them. Call it once, at import.
void import_item_classes();

/// What a Python subscript stands for, and the arrays that it borrows.
class PythonIndex {
 public:
  /// `shape` is that of the indexed array, if it is known. It only decides which of several faults
  /// is reported.
  explicit PythonIndex(nb::handle subscript, const Shape* shape = nullptr);

  /// If any part is traced, the index is complete only as `subscript`.
  bool is_traced() const { return is_traced_; }
  const Index& index() const { return index_; }
  Subscript subscript() const;

  void join_streams() const {
    for (const Operand& operand : operands_) operand.join_stream();
  }

 private:
  int64_t known_bound(nb::handle bound);
  [[noreturn]] void reject_bound(const Shape* shape);
  void add_all(nb::handle subscript);
  void add(nb::handle item);
  void add_unusual(nb::handle item);
  void add_window(nb::handle item);
  void add_outer(nb::handle item);
  // `role` names an array that must hold integers, for the error. It is empty for an item itself.
  Array to_integers(nb::handle object, const char* role);
  Array to_array(nb::handle object, const char* role = "");

  nb::handle source_;
  nb::object outer_items_;
  nb::handle bad_bound_;  // The first that is no integer,
  int bad_slice_ = 0;     // and the item that it is in.
  bool is_traced_ = false;
  Index index_;
  SmallVector<Operand, 2> operands_;
};

/// The tuple that spells `index` in Python. `spell_array` gets its arrays in order, but for those
/// of windows that are plain integers.
nb::tuple to_python(const Index& index, FunctionRef<nb::object(const Array&)> spell_array);
nb::tuple to_python(const Index& index);

}  // namespace slicekit::python
