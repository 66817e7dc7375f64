#include "binding/part_verbs.hpp"

#include "binding/part.hpp"
#include "binding/tensor_verbs.hpp"
#include "binding/tensors.hpp"
#include "verbs/part.hpp"

namespace slicekit::python {
namespace {

/// False for a list, and for an array in a file or in Dask.
bool has_memory(nb::handle x) { return Operand::is_array(x); }

/// True if the engine can do the arithmetic, or there is none.
bool suits_engine(const Part& part, DType target, Reduce reduce) {
  if (part.x.dtype().code() != DType::Opaque && target.code() != DType::Opaque) return true;
  return !part.scale && part.x.dtype() == target && reduce == Reduce::None;
}

/// Some items are converted by Python, which raises its own exceptions.
PythonIndex index_on(const char* side, nb::handle subscript) {
  return on_side(side, [&] {
    try {
      return PythonIndex(subscript);
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_IndexError)) throw IndexError(nb::str(error.value()).c_str());
      if (error.matches(PyExc_ValueError)) throw ValueError(nb::str(error.value()).c_str());
      throw;
    }
  });
}

/// A call's two indices, and its part.
struct PartOperands {
  explicit PartOperands(const PartCall& call)
      : fields(call.part),
        source(index_on(kPartSide, fields.index)),
        target(index_on(kTargetSide, call.subscript)) {}

  bool has_graph() const {
    return source.is_traced() || target.is_traced() || needs_graph(fields.x) ||
           (fields.scale && needs_graph(fields.scale));
  }

  /// True for a constant part of a type that only NumPy can convert for a Tensor.
  bool needs_numpy() const {
    return !has_graph() && !is_tensor(fields.x) &&
           Operand(fields.x).array().dtype().code() == DType::Opaque;
  }

  void join_streams(const PythonPart& part) const {
    part.join_streams();
    target.join_streams();
  }

  PartFields fields;
  PythonIndex source;
  PythonIndex target;
};

}  // namespace

nb::object set_part(nb::handle x_object, const PartCall& call) {
  if (!has_memory(call.part.attr("x"))) return delegate("parts", "set", call.call);
  const PartOperands operands(call);
  if (is_tensor(x_object) || operands.has_graph()) {
    if (operands.needs_numpy()) return delegate("parts", "set", call.call);
    const Tensor target = target_tensor(x_object, true);
    set(target, operands.target.subscript(), to_tensor_part(operands.fields, operands.source),
        call.options);
    note_write(target);
    return nb::none();
  }
  const Operand x(x_object, true);
  x.check_mutable("the target", "use slicekit.updated to get a changed copy");
  const PythonPart value(operands.fields, operands.source);
  x.check_takes_plain_values(operands.fields.x);
  if (x.needs_fallback_to_write() ||
      !suits_engine(value.part(), x.array().dtype(), call.options.reduce))
    return delegate("parts", "set", call.call);
  {
    PythonCaller caller(x);
    operands.join_streams(value);
    slicekit::set(x.array(), operands.target.index(), value.part(), call.options, caller);
  }
  x.note_write();
  return nb::none();
}

nb::object updated_part(nb::handle x_object, const PartCall& call) {
  if (!has_memory(call.part.attr("x"))) return delegate("parts", "updated", call.call);
  const PartOperands operands(call);
  if (is_tensor(x_object) || operands.has_graph()) {
    if (operands.needs_numpy()) return delegate("parts", "updated", call.call);
    return result_like(x_object,
                       updated(to_tensor(x_object), operands.target.subscript(),
                               to_tensor_part(operands.fields, operands.source), call.options));
  }
  const Operand x(x_object, true);
  const PythonPart value(operands.fields, operands.source);
  x.check_takes_plain_values(operands.fields.x);
  if (!suits_engine(value.part(), x.array().dtype(), call.options.reduce))
    return delegate("parts", "updated", call.call);
  PythonCaller caller(x);
  operands.join_streams(value);
  return caller.finish(
      slicekit::updated(x.array(), operands.target.index(), value.part(), call.options, caller));
}

nb::object embed_part(const Shape& shape, const PartCall& call) {
  if (!has_memory(call.part.attr("x"))) return delegate("parts", "embed", call.call);
  const PartOperands operands(call);
  if (is_tensor(operands.fields.x) || operands.has_graph()) {
    return result_like(operands.fields.x, embed(to_tensor_part(operands.fields, operands.source),
                                                shape, operands.target.subscript(), call.options));
  }
  const PythonPart value(operands.fields, operands.source);
  if (value.x().array().dtype().code() == DType::Opaque)
    return delegate("parts", "embed", call.call);
  PythonCaller caller(value.x());
  operands.join_streams(value);
  return caller.finish(
      slicekit::embed(value.part(), shape, operands.target.index(), call.options, caller));
}

std::string explain_part(nb::handle x, const PartCall& call) {
  const PartOperands operands(call);
  if (!has_memory(operands.fields.x))
    fail<TypeError>("a part of a ", class_name(operands.fields.x),
                    " is read first; explain its x and index alone");
  const PythonPart value(operands.fields, operands.source);
  return explain(Operand(x).array(), operands.target.index(), value.part(), call.options);
}

}  // namespace slicekit::python
