#pragma once

#include <optional>

#include "binding/arguments.hpp"
#include "binding/operand.hpp"
#include "index/items.hpp"

namespace slicekit::python {

/// The type that stands for one of Python's own numbers, which have no width.
std::optional<DType> python_number_type(nb::handle number);

/// NumPy checks that one of its scalars fits the target, unless the index `has_arrays`. Then it
/// casts the scalar as it does an array, which this therefore makes of it.
nb::object as_assigned(nb::handle value, bool has_arrays);

/// The value as NumPy's assignment sees it at `index`. Of `x`, only the type and shape are used.
nb::object as_assigned(nb::handle value, const Array& x, const Index& index);

/// What is to be written into a target, in a type that the engine can cast to the target's.
/// Python's own objects, and the types that only NumPy knows, are converted by NumPy. Every
/// interface converts its values here.
class Value : Immovable {
 public:
  Value(nb::handle object, DType target, Reduce reduce);

  /// The same, and a list of several values goes to the target's device.
  Value(nb::handle object, const Operand& target, Reduce reduce);

  const Array& array() const { return made_ ? *made_ : operand_->array(); }

  void join_stream() const {
    if (operand_) operand_->join_stream();
  }

  /// True if no conversion was needed.
  bool is_borrowed_from(nb::handle object) const { return !made_ && operand_->object().is(object); }

 private:
  bool try_scalar(nb::handle object, DType target, Reduce reduce);

  Deferred<Operand> operand_;
  nb::object converted_;
  Deferred<Array> made_;
  alignas(16) byte scalar_bytes_[16];
};

/// A read's options, which may be null handles, with the fill value in the type of `x`.
class PythonReadMode : public ReadMode {
 public:
  PythonReadMode(nb::handle mode_name, nb::handle fill_object, const Operand& x, const Index& index)
      : ReadMode{to_mode(mode_name)} {
    if (!has_fill(index, mode, fill_object)) return;
    x.check_takes_plain_values();
    fill = &fill_.emplace(fill_object, x, Reduce::None).array();
  }

  void join_stream() const {
    if (fill_) fill_->join_stream();
  }

  /// The default means no bits set in every type, though NumPy would write "0" into a string.
  static bool has_fill(const Index& index, Mode mode, nb::handle fill_object) {
    return fill_object && reads_fill(index, mode) &&
           (!PyLong_CheckExact(fill_object.ptr()) || to_flag(fill_object));
  }

 private:
  Deferred<Value> fill_;
};

}  // namespace slicekit::python
