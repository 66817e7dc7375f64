#include "binding/value.hpp"

#include "binding/tensors.hpp"
#include "core/reductions.hpp"
#include "verbs/operands.hpp"

namespace slicekit::python {
namespace {

bool is_number(DType dtype) { return dtype.kind() != DType::Kind::Bits; }

void warn_of_lost_imaginary_part() {
  const nb::object category = nb::module_::import_("numpy.exceptions").attr("ComplexWarning");
  if (PyErr_WarnEx(category.ptr(), "Casting complex values to real discards the imaginary part",
                   1) < 0) {
    nb::raise_python_error();
  }
}

/// For integers on every axis NumPy takes a value with no axes. A bool or a record is the
/// exception, and takes any array with one element.
bool drops_axes_of(nb::handle value, const Array& x, const Index& index) {
  if (x.dtype() != DType::Bool && x.dtype().code() != DType::Opaque) return false;
  if (index.size() != x.rank() || !Operand::is_array(value)) return false;
  if (x.dtype() != DType::Bool && !has_fields(x.dtype())) return false;
  const Shape shape = to_tensor(value).shape();
  return !shape.empty() && std::ranges::count(shape, 1) == shape.size() && !has_arrays(index) &&
         infer(x.shape(), index, Mode::Drop).max_value_rank == 0;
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

Value::Value(nb::handle object, DType target, Reduce reduce) {
  if (try_scalar(object, target, reduce)) return;
  const bool replaces = reduce == Reduce::None;
  // An empty list has no type of its own, though NumPy would call it float64.
  const bool is_empty_list = PyList_Check(object.ptr()) && PyList_GET_SIZE(object.ptr()) == 0;
  if ((replaces || is_empty_list) && !Operand::is_array(object)) {
    if (!Operand::is_plain_data(object)) bridge("objects", "refuse_without_values")(object);
    // The types of ml_dtypes take only floats and integers, where float64 takes any real number.
    const bool is_extension = target == DType::BFloat16 || is_float8(target);
    operand_.emplace(to_ndarray(object, descr_of(is_extension ? DType::Float64 : target)));
    return;
  }
  const DType from = operand_.emplace(object).array().dtype();
  if (from == target) return;
  if (!is_number(from) || !is_number(target)) {
    const nb::object source = share_as_ndarray(operand_->array());
    converted_ = replaces ? to_ndarray(source, descr_of(target))
                          : bridge("ndarrays", "native_numbers")(source);
    made_.emplace(borrow_ndarray(converted_));
  } else if (replaces && from.kind() == DType::Kind::Complex &&
             target.kind() != DType::Kind::Complex && target != DType::Bool) {
    warn_of_lost_imaginary_part();
  }
}

Value::Value(nb::handle object, const Operand& target, Reduce reduce)
    : Value(object, target.array().dtype(), reduce) {
  if (!PyArray_CheckExact(object.ptr()) && operand_) target.check_takes_plain_values(object);
  const Device device = target.array().device();
  if (device.is_host() || made_ || reduce != Reduce::None || Operand::is_array(object)) return;
  if (operand_->array().size() == 1) return;  // A kernel takes one value from the host.
  const GpuCall call(device, target.producer(), GpuCall::Memory::Scratch);
  made_.emplace(moved_to(operand_->array(), device));
}

bool Value::try_scalar(nb::handle object, DType target, Reduce reduce) {
  const std::optional<DType> natural = python_number_type(object);
  const bool is_scalar =
      natural || (reduce == Reduce::None && PyArray_IsScalar(object.ptr(), Generic));
  if (!is_scalar || !is_number(target)) return false;
  // A float is not rounded for a reduction into integers: it stays a float, and the engine refuses
  // it.
  const bool is_refused = reduce != Reduce::None && natural->kind() > target.kind();
  // A bound beyond a float8's range would become NaN in most of them.
  const bool stays_wide = compares(reduce) && is_float8(target);
  const DType dtype = is_refused ? *natural : stays_wide ? DType::Float64 : target;
  if (PyArray_Pack(descr_of(dtype), scalar_bytes_, object.ptr()) < 0) nb::raise_python_error();
  made_.emplace(scalar_bytes_, dtype, std::span<const int64_t>(), std::span<const int64_t>(),
                Access::ReadOnly);
  return true;
}

nb::object as_assigned(nb::handle value, bool has_arrays) {
  if (!has_arrays || !PyArray_IsScalar(value.ptr(), Generic)) return nb::borrow(value);
  return checked(PyArray_FromScalar(value.ptr(), nullptr));
}

nb::object as_assigned(nb::handle value, const Array& x, const Index& index) {
  if (python_number_type(value)) return nb::borrow(value);
  if (drops_axes_of(value, x, index)) {
    const Tensor tensor = to_tensor(value);
    return wrap(tensor[Index(tensor.rank(), 0)]);
  }
  return as_assigned(value, !PyArray_CheckExact(value.ptr()) && has_arrays(index));
}

}  // namespace slicekit::python
