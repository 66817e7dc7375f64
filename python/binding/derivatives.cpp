// What the bridges to PyTorch and JAX need for parts, besides the verbs.
#include "binding/derivatives.hpp"

#include "binding/classes.hpp"
#include "binding/element_types.hpp"
#include "binding/part.hpp"
#include "core/reductions.hpp"
#include "verbs/derivatives.hpp"
#include "verbs/part.hpp"

namespace slicekit::python {

Part EncodedPartCall::part() const {
  return {operands[kSource].value_or(Array::placeholder({}, DType::Bool)),
          source_index,
          operands[kScale],
          {source_mode, operands[kFill]}};
}

Array EncodedPartCall::derivative(std::string_view verb, const Array& form, Caller& caller) const {
  const Part value = part();
  const WriteCall call{operands[kX] ? &*operands[kX] : nullptr, index, value, options};
  if (verb == "own") return own_share(call, operands[kTargetFactor].value(), caller);
  const Factor wanted = verb == "target"   ? Factor::Target
                        : verb == "source" ? Factor::Source
                                           : Factor::Scale;
  Contraction contraction{
      {operands[kTargetFactor], operands[kSourceFactor], operands[kScaleFactor]},
      wanted,
      source_has_fill};
  contraction.factors[std::to_underlying(wanted)] = form;
  return contract(call, contraction, caller);
}

namespace {

nb::object derivative_for_python(const nb::str& verb, const nb::tuple& objects, nb::handle shape,
                                 nb::handle dtype, nb::handle subscript, nb::handle mode,
                                 nb::handle source_subscript, nb::handle source_mode,
                                 nb::handle reduce, bool unique, bool include_self, bool has_fill) {
  const PythonIndex index(subscript);
  const PythonIndex source_index(source_subscript);
  EncodedPartCall call{{},
                       index.index(),
                       {to_reduce(reduce), to_mode(mode), unique, true, include_self},
                       source_index.index(),
                       to_mode(source_mode),
                       has_fill};
  std::array<Deferred<Operand>, EncodedPartCall::kSlots> operands;
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    if (!objects[slot].is_none())
      call.operands[slot] = operands[slot].emplace(objects[slot]).array();
  }
  const Array form = Array::placeholder(to_shape(shape, false), to_dtype(dtype));
  const std::string name = verb.c_str();
  PythonCaller caller(*operands[name == "target" ? EncodedPartCall::kSourceFactor
                                                 : EncodedPartCall::kTargetFactor]);
  for (const Deferred<Operand>& operand : operands) {
    if (operand) operand->join_stream();
  }
  index.join_streams();
  source_index.join_streams();
  return caller.finish(call.derivative(name, form, caller));
}

/// Throws unless a part of this shape and type can have such a scale. Returns the part's type.
nb::object scaled_type(nb::handle shape, nb::handle dtype, nb::handle scale_shape,
                       nb::handle scale_dtype) {
  const DType scale = to_dtype(scale_dtype);
  const DType result = part_type(to_dtype(dtype), &scale);
  if (!shape.is_none()) check_scale_shape(to_shape(scale_shape, true), to_shape(shape, true));
  return nb::borrow(numpy_dtype_of(result));
}

}  // namespace

void bind_derivatives(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("_derivative", derivative_for_python, any, any, any, any, any, any, any, any, any, any,
             any, any);
  module.def("_scaled_type", scaled_type, any, any, any, any);
  module.def("_is_array", Operand::is_array, any);
  module.def("_is_number",
             [](nb::handle dtype) { return to_dtype(dtype).code() != DType::Opaque; });
  module.def("_working_type", [](nb::handle dtype) {
    return nb::borrow(numpy_dtype_of(working_type(to_dtype(dtype))));
  });
  module.def("_scale_target", [](nb::handle scale, nb::handle dtype) {
    return nb::borrow(numpy_dtype_of(scale_target(scale, to_dtype(dtype))));
  });
}

}  // namespace slicekit::python
