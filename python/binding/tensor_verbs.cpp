#include "binding/tensor_verbs.hpp"

#include "binding/value.hpp"
#include "tensor/state.hpp"
#include "verbs/operands.hpp"

namespace slicekit::python {

ReadOptions tensor_read_options(const Tensor& x, const Index& index, Mode mode, nb::handle fill) {
  if (!PythonReadMode::has_fill(index, mode, fill)) return {mode};
  if (needs_graph(fill))
    fail<ValueError>("fill is a constant: it cannot be traced or have a gradient");
  return {mode, to_value(fill, x.dtype()).array()};
}

nb::object get_tensor(nb::handle x, const PythonIndex& index, nb::handle out, Mode mode,
                      nb::handle fill) {
  const Tensor source = to_tensor(x);
  const Tensor result =
      get(source, index.subscript(), tensor_read_options(source, index.index(), mode, fill));
  if (!out) return result_like(x, result);
  if (!is_tensor(out)) Operand(out).check_is_out();
  check_out(array_or_placeholder(to_tensor(out)), result.dtype(), result.shape());
  set_tensor(out, Index(), wrap(result), {});
  return nb::borrow(out);
}

Tensor target_tensor(nb::handle x, bool needs_graph) {
  if (!is_tensor(x)) {
    Operand(x).check_mutable("the target", "use slicekit.updated to get a changed copy");
    if (needs_graph) {
      fail<TypeError>("the target is a ", class_name(x),
                      ", which cannot take what is traced or has a gradient; make it a Tensor");
    }
  }
  return to_tensor(x);
}

void set_tensor(nb::handle x, const Subscript& subscript, nb::handle value,
                const WriteOptions& options) {
  const Tensor target = target_tensor(x, needs_graph(value) || !subscript.operands().empty());
  set(target, subscript, to_value_for(value, target, options.reduce), options);
  note_write(target);
}

nb::object updated_tensor(nb::handle x, const PythonIndex& index, nb::handle value,
                          const WriteOptions& options) {
  const Tensor source = to_tensor(x);
  return result_like(
      x, updated(source, index.subscript(), to_value_for(value, source, options.reduce), options));
}

}  // namespace slicekit::python
