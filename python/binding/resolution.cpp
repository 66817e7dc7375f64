// What the bridges to PyTorch and JAX ask of the engine, so that they hold no indexing rule.
#include "binding/arguments.hpp"
#include "binding/classes.hpp"
#include "binding/index.hpp"
#include "tensor/operands.hpp"

namespace slicekit::python {
namespace {

/// The fields of `slicekit._bridges.shared.places.Selection`.
nb::tuple resolve_for_python(nb::handle lengths, nb::handle subscript, nb::handle mode_name,
                             nb::handle value_lengths) {
  const PythonIndex index(subscript);
  const Mode mode = to_mode(mode_name);
  const Selection selection = infer(to_shape(lengths, true), index.index(), mode);
  if (!value_lengths.is_none()) check_value_shape(to_shape(value_lengths, true), selection);
  nb::list walks;
  for (const Walk& walk : selection.walks) {
    const nb::object axis = walk.axis == kNoAxis ? nb::none() : nb::object(nb::int_(walk.axis));
    walks.append(nb::make_tuple(axis, walk.step));
  }
  return nb::make_tuple(to_python(selection.shape), nb::tuple(walks), to_python(selection.origin),
                        selection.table_begin, selection.table_end,
                        !selection.has_table() && selection.table_end == selection.table_begin,
                        has_lone_mask(index.index()), may_repeat(index.index(), mode));
}

/// As XLA's handlers take them.
nb::tuple option_numbers(nb::handle reduce, nb::handle mode) {
  return nb::make_tuple(static_cast<int>(to_reduce(reduce)), static_cast<int>(to_mode(mode)));
}

}  // namespace

void bind_resolution(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("_resolve", resolve_for_python, any, any, any, any);
  module.def("_option_numbers", option_numbers, any, any);
}

}  // namespace slicekit::python
