#include "binding/value.hpp"

#include "tensor/operands.hpp"

namespace slicekit::python {
namespace {

bool is_number(DType dtype) { return dtype.kind() != DType::Kind::Bits; }

/// The type that NumPy should convert to. For a minifloat that it lacks, the engine does the rest.
PyArray_Descr* descr_for(const Operand& target) {
  if (PyArray_Descr* descr = target.descr()) return descr;
  if (!is_number(target.array().dtype())) {
    fail<TypeError>(
        "the target's element type can only be moved, so the value must be an array of the same "
        "type");
  }
  return descr_of(DType::Float64);
}

void warn_of_lost_imaginary_part() {
  const nb::object category = nb::module_::import_("numpy.exceptions").attr("ComplexWarning");
  if (PyErr_WarnEx(category.ptr(), "Casting complex values to real discards the imaginary part",
                   1) < 0) {
    nb::raise_python_error();
  }
}

}  // namespace

std::optional<DType> python_number_type(nb::handle number) {
  PyObject* object = number.ptr();
  if (PyBool_Check(object)) return DType::Bool;
  if (PyLong_CheckExact(object)) return DType::Int64;
  if (PyFloat_CheckExact(object)) return DType::Float64;
  if (PyComplex_CheckExact(object)) return DType::Complex128;
  return std::nullopt;
}

Value::Value(nb::handle object, const Operand& target, Reduce reduce) {
  if (try_scalar(object, target, reduce)) return;
  const bool replaces = reduce == Reduce::None;
  // An empty list has no type of its own, though NumPy would call it float64.
  const bool is_empty_list = PyList_Check(object.ptr()) && PyList_GET_SIZE(object.ptr()) == 0;
  if ((replaces || is_empty_list) && !Operand::is_array(object)) {
    const Array& array = operand_.emplace(to_ndarray(object, descr_for(target))).array();
    if (target.array().device().is_cuda()) {
      const StreamScope scope(target.stream());
      made_.emplace(moved_to(array, target.array().device()));
    }
    return;
  }
  const Operand& value = operand_.emplace(object);
  if (value.has_type_of(target) &&
      (value.is_ndarray() || !target.is_ndarray() || is_number(value.array().dtype())))
    return;
  const DType from = value.array().dtype();
  const DType to = target.array().dtype();
  if (!is_number(from) || !is_number(to)) {
    const nb::object source = nb::borrow(value.object());
    operand_.emplace(replaces ? to_ndarray(source, descr_for(target))
                              : bridge("ndarrays", "native_numbers")(source));
  } else if (replaces && from.kind() == DType::Kind::Complex && to.kind() != DType::Kind::Complex &&
             to != DType::Bool) {
    warn_of_lost_imaginary_part();
  }
}

bool Value::try_scalar(nb::handle object, const Operand& target, Reduce reduce) {
  const std::optional<DType> natural = python_number_type(object);
  const DType dtype = target.array().dtype();
  const bool is_scalar =
      natural || (reduce == Reduce::None && PyArray_IsScalar(object.ptr(), Number));
  if (!is_scalar || !is_number(dtype)) return false;
  // A float is not rounded for a reduction into integers: it stays a float, and the engine refuses
  // it.
  const bool is_refused = reduce != Reduce::None && natural->kind() > dtype.kind();
  PyArray_Descr* descr = is_refused ? descr_of(*natural) : descr_for(target);
  if (PyArray_Pack(descr, scalar_bytes_, object.ptr()) < 0) nb::raise_python_error();
  made_.emplace(scalar_bytes_, dtype_of(descr), std::span<const int64_t>(),
                std::span<const int64_t>(), Access::ReadOnly);
  if (!is_refused && made_->dtype() != dtype) made_.emplace(copy_as(*made_, dtype));
  return true;
}

}  // namespace slicekit::python
