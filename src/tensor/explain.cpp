#include "core/text.hpp"

#include "cpu/kernels/kernel.hpp"
#include "cpu/table.hpp"
#include "tensor/operands.hpp"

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

template <class Plan>
std::string kernel_lines(const Plan& plan, const Nest& nest, Device device) {
  const std::string loops =
      joined(loop_lines(nest.loops), "word:    ", counted(nest.word, "byte"), "\n");
  if (device.is_cuda())
    return joined(loops, "kernel:  ", std::is_same_v<Plan, Nest> ? "strided copy" : "gather", " (",
                  device.name(), ")\n");
  const cpu::Description how = cpu::describe(plan);
  return joined(loops, "kernel:  ", how.kernel, " (", cpu::simd_target(), ", ",
                counted(how.threads, "thread"), ")\n");
}

std::string plan_lines(const Transfer& transfer) {
  if (transfer.dense.size_in_bytes() == 0) return "kernel:  none\n";
  if (!transfer.selection.has_table()) {
    const Nest nest = plan_strided(transfer);
    return kernel_lines(nest, nest, transfer.indexed.device());
  }
  const TablePlan plan(transfer);
  const std::string source = plan.has_mask() ? "a mask"
                                             : counted(plan.terms.size(), "array") +
                                                   (plan.has_windows() ? ", with windows" : "");
  return joined(loop_lines(plan.outer), "table:   ", counted(plan.entries, "offset"), " from ",
                source, "\n", kernel_lines(plan, plan.block, transfer.indexed.device()));
}

}  // namespace

std::string explain(const Array& x, const Index& index, Mode mode) {
  Host host;
  Selection selection = select(x.shape(), index, mode, host);
  place_lookups(selection, worker_of(x));
  check_indices(selection);
  const Array result = layout_only(selection.shape, x.dtype());
  return joined("result:  ", selection.shape, " of ", x.dtype(), "\n",
                plan_lines({Direction::Read, x, selection, result}),
                "moved:   ", counted(result.size_in_bytes(), "byte"));
}

}  // namespace slicekit
