#include "core/text.hpp"

#include "cpu/kernels/kernel.hpp"
#include "verbs/short_lookup.hpp"
#include "verbs/write.hpp"

namespace slicekit {
namespace {

std::string loop_lines(const Loops& loops) {
  std::string text;
  for (const Loop& loop : loops) {
    text += joined("loop:    ", loop.count, " times, stepping ", loop.src, " in the source and ",
                   loop.dst, " in the result\n");
  }
  return text;
}

std::string kernel_line(const Description& how, Device device) {
  return joined("kernel:  ", how.kernel, " (",
                device.is_host() ? joined(cpu::simd_target(), ", ", counted(how.threads, "thread"))
                                 : device.name(),
                ")\n");
}

template <class Plan>
std::string kernel_lines(const Plan& plan, const Nest& nest, Device device) {
  const Description how = on(device, [&](auto& backend) { return backend.describe(plan); });
  return joined(loop_lines(nest.loops), "word:    ", counted(nest.word, "byte"), "\n",
                kernel_line(how, device));
}

std::string row_lines(const RowPlan& plan, Device device) {
  const Description how = on(device, [&](auto& backend) { return backend.describe(plan); });
  const int64_t panels = iterations(plan.outer);
  return joined(panels > 1 ? joined("loop:    ", panels, " times\n") : "",
                "table:   ", counted(plan.entries, "row"), " of ",
                counted(iterations(plan.row), "element"), "\n", kernel_line(how, device));
}

std::string explanation(const Array& result, const std::string& plan) {
  return joined("result:  ", result.shape(), " of ", result.dtype(), "\n", plan,
                "moved:   ", counted(result.size_in_bytes(), "byte"));
}

std::string plan_lines(const Transfer& transfer) {
  if (transfer.dense.size_in_bytes() == 0) return "kernel:  none\n";
  if (!transfer.selection.has_table()) {
    const Nest nest = plan_strided(transfer);
    return kernel_lines(nest, nest, transfer.indexed.device());
  }
  const TablePlan plan(transfer);
  const std::string source = plan.has_mask() ? "a mask"
                                             : counted(transfer.selection.lookups.size(), "array") +
                                                   (plan.has_windows() ? ", with windows" : "");
  return joined(loop_lines(plan.outer), "table:   ", counted(plan.entries, "offset"), " from ",
                source, "\n", kernel_lines(plan, plan.block, transfer.indexed.device()));
}

}  // namespace

std::string explain(const Array& x, const Index& index, Mode mode) {
  Caller caller;
  Selection selection = select(x.shape(), index, mode, caller);
  place_lookups(selection, compute_device(x));
  check_indices(selection);
  const Array result = layout_only(selection.shape, x.dtype());
  return explanation(result, plan_lines({Direction::Read, x, selection, result}));
}

std::string explain(const Array& x, const Index& index, const Part& value,
                    const WriteOptions& options) {
  Caller caller;
  ResolvedPart part(value, caller);
  Write write(x.shape(), x.dtype(), compute_device(x), index, part, options, caller);
  write.check_indices();
  const std::string plan = write.is_empty() ? "kernel:  none\n"
                           : !write.fuses(x)
                               ? kernel_line({"the part is computed, and then written"}, x.device())
                               : row_lines(plan_rows(write.row_transfer(x, false)), x.device());
  const Shape& selected = write.selection().shape;
  return joined("target:  ", selected, " of ", x.dtype(), "\npart:    ", part.form().shape(),
                " of ", value.dtype(), "\n", plan, "moved:   ",
                counted(checked_size(selected, value.x.dtype()) * value.x.dtype().size(), "byte"));
}

std::string explain(const Array& x, const ShortLookup& lookup) {
  return explanation(
      layout_only(lookup.shape(), x.dtype()),
      joined("table:   ", counted(lookup.shape()[0], "offset"),
             " from a short list\nkernel:  direct gather, with no plan (1 thread)\n"));
}

}  // namespace slicekit
