// get and shape.
#include <algorithm>

#include "core/text.hpp"

#include "tensor/operands.hpp"

namespace slicekit {
namespace {

/// Returns false if an index was out of range, which leaves part of `out` unwritten.
bool read(const Array& x, const Selection& selection, const Array& out, ReadMode options) {
  if (out.size_in_bytes() == 0) return !selection.has_table();
  const Transfer transfer{Direction::Read, x, selection, out};
  if (!selection.has_table()) {
    run_on(worker_of(x), plan_strided(transfer));
    return true;
  }
  if (!drops(options.mode))
    return x.size() > 0 &&
           run_on(worker_of(x), TablePlan(transfer), TableOptions{.is_order_free = true});
  const Array fill = moved_to(fill_element(options, x.dtype()), worker_of(x));
  run_on(worker_of(x), TablePlan(transfer),
         TableOptions{.fill = fill.bytes(), .is_order_free = true});
  return true;
}

}  // namespace

Array get(const Array& x, const Index& index, ReadMode options, Host& host) {
  Selection selection = select(x.shape(), index, options.mode, host);
  if (selection.has_table()) place_lookups(selection, worker_of(x));
  Array out = host.allocate(selection.shape, x.dtype(), worker_of(x), Contents::Any);
  host.expect_work(out.size_in_bytes());
  // Nobody sees a new array if the call fails, so its indices are checked as they are used.
  if (!read(x, selection, out, options)) check_indices(selection);
  return out;
}

void get(const Array& x, const Index& index, const Array& out, ReadMode options, Host& host) {
  Selection selection = select(x.shape(), index, options.mode, host);
  check_out(out, x.dtype(), selection.shape);
  require_on(worker_of(x), out, "out");
  host.expect_work(out.size_in_bytes());
  check_indices(selection);
  place_lookups(selection, worker_of(x));
  const Extent written = extent_of(out);
  if (written.overlaps(extent_of(x)) && written.overlaps(selected_extent(x, selection))) {
    const Array aside = allocate_on(worker_of(x), out.shape(), out.dtype());
    read(x, selection, aside, options);
    return run_on(worker_of(x), plan_copy(out, aside));
  }
  detach_lookups(selection, written);
  read(x, selection, out, options);
}

Array get(const Array& x, const Index& index, const ReadOptions& options) {
  Host host;
  return get(x, index, borrowed(options), host);
}

void get(const Array& x, const Index& index, const Array& out, const ReadOptions& options) {
  Host host;
  get(x, index, out, borrowed(options), host);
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
