// get and shape.

#include "verbs/operands.hpp"

namespace slicekit {
namespace {

bool read_table(const Transfer& transfer, ReadMode options, Check check) {
  const Array& x = transfer.indexed;
  // An empty axis has no place for a mode to fold a position into.
  if (x.size() == 0) check_indices(transfer.selection);
  if (!transfer.selection.reads_fill) {
    return x.size() > 0 && run_on(compute_device(x), TablePlan(transfer),
                                  TableOptions{.is_order_free = true, .check = check});
  }
  Array fill = fill_element(options, x.dtype());
  if (!fill.device().is_host()) fill = moved_to(fill, compute_device(x));
  return run_on(compute_device(x), TablePlan(transfer),
                TableOptions{fill.bytes(), fill.device().is_host(), true, false, check});
}

}  // namespace

void read(const Array& x, const Selection& selection, const Array& out, ReadMode options,
          Check check) {
  const Transfer transfer{Direction::Read, x, selection, out};
  if (!selection.has_table()) {
    if (out.size_in_bytes() > 0) run_on(compute_device(x), plan_strided(transfer));
  } else if (out.size_in_bytes() == 0 || !read_table(transfer, options, check)) {
    check_indices(selection);
  }
}

Array get(const Array& x, const Index& index, ReadMode options, Caller& caller) {
  Selection selection = select(x.shape(), index, options.mode, caller);
  const Check check =
      selection.has_table() ? place_lookups(selection, compute_device(x)) : Check::Done;
  Array out = caller.allocate(selection.shape, x.dtype(), compute_device(x), Contents::Any);
  caller.expect_work(out.size_in_bytes());
  // Nobody sees a new array if the call fails, so its indices are checked as they are used.
  read(x, selection, out, options, check);
  return out;
}

void get(const Array& x, const Index& index, const Array& out, ReadMode options, Caller& caller) {
  Selection selection = select(x.shape(), index, options.mode, caller);
  check_out(out, x.dtype(), selection.shape);
  require_on(compute_device(x), out, "out");
  caller.expect_work(out.size_in_bytes());
  const Check check = check_first(compute_device(x), place_lookups(selection, compute_device(x)),
                                  [&] { check_indices(selection); });
  const Extent written = extent_of(out);
  if (written.overlaps(extent_of(x)) && written.overlaps(selected_extent(x, selection))) {
    const Array aside = allocate_on(compute_device(x), out.shape(), out.dtype());
    read(x, selection, aside, options, check);
    return run_on(compute_device(x), plan_copy(out, aside));
  }
  detach_lookups(selection, written);
  read(x, selection, out, options, check);
}

Array get(const Array& x, const Index& index, const ReadOptions& options) {
  Caller caller;
  return get(x, index, borrowed(options), caller);
}

void get(const Array& x, const Index& index, const Array& out, const ReadOptions& options) {
  Caller caller;
  get(x, index, out, borrowed(options), caller);
}

Array copy_to(const Array& x, Device device) {
  // A move copies, but leaves an array that is there already, and axes that are broadcast.
  const bool move_suffices = x.device() != device && without_repeats(x).size() == x.size();
  return moved_to(move_suffices ? x : get(x, {}), device);
}

Shape shape(const Shape& shape, const Index& index, Mode mode) {
  return infer(Array::placeholder(shape, DType::UInt8).shape(), index, mode).shape;
}

}  // namespace slicekit
