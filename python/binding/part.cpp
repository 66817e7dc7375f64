#include "binding/part.hpp"

#include "binding/tensor_verbs.hpp"
#include "binding/tensors.hpp"
#include "core/reductions.hpp"

namespace slicekit::python {

PyObject* part_class = nullptr;

void import_part_class() {
  part_class = nb::object(nb::module_::import_("slicekit._parts").attr("Part")).release().ptr();
}

DType scale_target(nb::handle scale, DType dtype) {
  const bool makes_floats = dtype.kind() <= DType::Kind::Integer && PyFloat_CheckExact(scale.ptr());
  return makes_floats ? DType::Float32 : working_type(dtype);
}

PartFields::PartFields(nb::handle part) {
  static PyObject* const kNames[] = {interned("x"), interned("index"), interned("scale"),
                                     interned("mode"), interned("fill")};
  for (PyObject* const* name = kNames; nb::object* field : {&x, &index, &scale, &mode, &fill})
    *field = attribute(part, *name++);
  if (scale.is_none()) scale.reset();
}

PythonPart::PythonPart(const PartFields& fields, const PythonIndex& index)
    : x_(fields.x),
      index_(index),
      options_(fields.mode, fields.fill, x_, index.index()),
      part_{x_.array(), index.index(), {}, {options_.mode}} {
  if (options_.fill != nullptr) part_.options.fill = *options_.fill;
  if (!fields.scale) return;
  x_.check_takes_plain_values(fields.scale);
  part_.scale =
      scale_.emplace(fields.scale, scale_target(fields.scale, x_.array().dtype()), Reduce::Mul)
          .array();
}

void PythonPart::join_streams() const {
  x_.join_stream();
  index_.join_streams();
  options_.join_stream();
  if (scale_) scale_->join_stream();
}

TensorPart to_tensor_part(const PartFields& fields, const PythonIndex& index) {
  const Tensor x = to_tensor(fields.x);
  TensorPart part{x,
                  index.subscript(),
                  {},
                  tensor_read_options(x, index.index(), to_mode(fields.mode), fields.fill)};
  if (fields.scale)
    part.scale = to_value(fields.scale, scale_target(fields.scale, x.dtype()), Reduce::Mul);
  return part;
}

}  // namespace slicekit::python
