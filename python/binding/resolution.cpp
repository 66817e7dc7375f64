// The questions that the bridges to PyTorch, JAX and Dask ask the engine about indices, values,
// layouts and options, so that they need not know its rules.
#include "binding/arguments.hpp"
#include "binding/classes.hpp"
#include "binding/index.hpp"
#include "binding/value.hpp"
#include "index/chunks.hpp"
#include "verbs/devices.hpp"
#include "verbs/operands.hpp"
#include "verbs/stretches.hpp"

namespace slicekit::python {
namespace {

/// The fields of `slicekit._selections.Selection`.
nb::tuple resolve_for_python(nb::handle lengths, nb::handle subscript, nb::handle mode_name,
                             nb::handle value_lengths) {
  const Shape shape = to_shape(lengths, true);
  const PythonIndex index(subscript, &shape);
  const Mode mode = to_mode(mode_name);
  const Selection selection = infer(shape, index.index(), mode);
  if (!value_lengths.is_none()) check_value_shape(to_shape(value_lengths, true), selection);
  nb::list walks;
  for (const Walk& walk : selection.walks) {
    const nb::object axis = walk.axis == kNoAxis ? nb::none() : nb::object(nb::int_(walk.axis));
    walks.append(nb::make_tuple(axis, walk.step));
  }
  return nb::make_tuple(to_python(selection.shape), nb::tuple(walks), to_python(selection.origin),
                        selection.table_begin, selection.table_end,
                        !selection.has_table() && selection.table_end == selection.table_begin,
                        has_lone_mask(index.index()), may_repeat(shape, index.index(), mode),
                        has_arrays(index.index()), selection.reads_fill,
                        to_python(first_axes(index.index(), shape.size())));
}

/// For each index array, window and axis of a mask: the axis, its `stretches_of`, and whether it is
/// a window.
nb::list lookups_for_python(nb::handle lengths, nb::handle subscript, nb::handle mode) {
  const PythonIndex index(subscript);
  const Shape shape = to_shape(lengths, false);
  Caller caller;
  Selection selection = select(shape, index.index(), to_mode(mode), caller);
  for (const Lookup& lookup : selection.lookups) require_on({}, *lookup.array, "an index array");
  list_masks(selection, shape);
  nb::list lookups;
  for (const Lookup& lookup : selection.lookups) {
    lookups.append(nb::make_tuple(lookup.bounds.axis, share_as_ndarray(stretches_of(lookup)),
                                  lookup.bounds.is_window));
  }
  return lookups;
}

/// `windows` is C-contiguous int64 with a `Stretch` in each row. The result has a `ChunkRun` in
/// each. The other arguments are a `ChunkGrid`.
nb::object runs_for_python(nb::handle mode, nb::handle windows, int64_t length, int64_t width,
                           nb::handle starts) {
  const Operand stretches(windows);
  const Operand listed(starts);
  const auto runs = std::make_shared<std::vector<ChunkRun>>(runs_by_chunk(
      to_mode(mode),
      {reinterpret_cast<const Stretch*>(stretches.array().data<int64_t>()),
       static_cast<size_t>(stretches.array().shape()[0])},
      {length,
       width,
       {listed.array().data<int64_t>(), static_cast<size_t>(listed.array().size())}}));
  const Shape shape{std::ssize(*runs), sizeof(ChunkRun) / sizeof(int64_t)};
  return share_as_ndarray({runs->data(), DType::Int64, shape,
                           Array::contiguous_strides(shape, DType::Int64), Access::ReadWrite,
                           runs});
}

/// The strides are in elements.
bool may_overlap(nb::handle lengths, nb::handle strides) {
  const Array layout = layout_only({}, DType::UInt8);
  return may_overlap_itself(
      layout.with_layout(0, to_shape(lengths, false), to_shape(strides, false)));
}

nb::object converted_value(nb::handle object, nb::handle target, nb::handle reduce_name,
                           bool has_arrays) {
  const DType dtype = to_dtype(target);
  const Reduce reduce = to_reduce(reduce_name);
  if (reduce != Reduce::None && only_numpy_can_reduce(dtype))
    return bridge("reductions", "converted")(object, numpy_dtype_of(dtype), reduce_name)
        .attr("copy")();
  const nb::object assigned = as_assigned(object, has_arrays);
  const Value value(assigned, dtype, reduce);
  check_types(dtype, value.array().dtype(), reduce);
  return share_as_ndarray(copy_to(value.array(), {}));
}

nb::object assigned_value(nb::handle value, nb::handle dtype, nb::handle shape, nb::handle index) {
  return as_assigned(value, Array::placeholder(to_shape(shape, true), to_dtype(dtype)),
                     PythonIndex(index).index());
}

/// For an `out` that the engine cannot be shown.
void check_form_of_out(nb::handle out_type, nb::handle out_shape, nb::handle type,
                       nb::handle shape) {
  check_out(Array::placeholder(to_shape(out_shape, true), to_dtype(out_type)), to_dtype(type),
            to_shape(shape, true));
}

/// As XLA's handlers take them.
nb::tuple option_numbers(nb::handle reduce, nb::handle mode) {
  return nb::make_tuple(static_cast<int>(to_reduce(reduce)), static_cast<int>(to_mode(mode)));
}

}  // namespace

void bind_resolution(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("_resolve", resolve_for_python, any, any, any, any);
  module.def("_lookups", lookups_for_python, any, any, any);
  module.def("_runs_by_chunk", runs_for_python);
  module.def("_value", converted_value, any, any, any, any);
  module.def("_assigned", assigned_value, any, any, any, any);
  module.def("_check_out", check_form_of_out);
  module.def("_may_overlap_itself", may_overlap);
  nb::list modes;
  for (const Mode mode : kModes) modes.append(name_of(mode));
  module.attr("_modes") = nb::tuple(modes);
  module.def("_option_numbers", option_numbers, any, any);
}

}  // namespace slicekit::python
