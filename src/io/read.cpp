#include "io/read.hpp"

#include "core/text.hpp"
#include "io/ranges.hpp"
#include "io/selected_pieces.hpp"
#include "verbs/operands.hpp"

namespace slicekit {
namespace {

Selection checked_selection(const FileArray& x, const Index& index, Mode mode, Caller& caller) {
  Selection selection = select(x.shape(), index, mode, caller);
  place_lookups(selection, {});
  check_indices(selection);
  return selection;
}

void read(const FileArray& x, const Selection& selection, const Array& out, ReadMode options,
          Caller& caller) try {
  if (out.size_in_bytes() == 0) return x.check();
  caller.expect_work(Caller::kLongWork);  // Even one byte may wait for a disk.
  if (selection.reads_fill && selection.has_table())
    run_on({}, plan_copy(out, moved_to(fill_element(options, x.dtype()), {})));
  io::Interrupts interrupts(caller);
  io::MappedReader mapped(x, out.bytes(), interrupts);
  io::for_selected_pieces(x, selection, out, interrupts, &mapped, [&](const io::Pieces& pieces) {
    io::read_ranges(x.file(), pieces, out.bytes(), interrupts);
  });
  x.check();  // What was read may be of two versions.
} catch (const FileError&) {
  x.check();  // It knows the cause, if that is a change.
  throw;
}

}  // namespace

Array get(const FileArray& x, const Index& index, ReadMode options, Caller& caller) {
  const Selection selection = checked_selection(x, index, options.mode, caller);
  Array out = caller.allocate(selection.shape, x.dtype(), {}, Contents::Any);
  read(x, selection, out, options, caller);
  return out;
}

void get(const FileArray& x, const Index& index, const Array& out, ReadMode options,
         Caller& caller) {
  Selection selection = checked_selection(x, index, options.mode, caller);
  x.check();  // A file that has changed already leaves `out` as it was.
  check_out(out, x.dtype(), selection.shape);
  require_on({}, out, "out");
  detach_lookups(selection, extent_of(out));
  read(x, selection, out, options, caller);
}

Array get(const FileArray& x, const Index& index, const ReadOptions& options) {
  Caller caller;
  return get(x, index, borrowed(options), caller);
}

void get(const FileArray& x, const Index& index, const Array& out, const ReadOptions& options) {
  Caller caller;
  get(x, index, out, borrowed(options), caller);
}

std::string explain(const FileArray& x, const Index& index, Mode mode) {
  Caller caller;
  return explain(x, index, mode, caller);
}

std::string explain(const FileArray& x, const Index& index, Mode mode, Caller& caller) {
  const Selection selection = checked_selection(x, index, mode, caller);
  x.check();
  const Array result = layout_only(selection.shape, x.dtype());
  io::ReadCount count;
  if (result.size_in_bytes() > 0) {
    io::Interrupts interrupts(caller);
    io::for_selected_pieces(
        x, selection, result, interrupts, nullptr,
        [&](const io::Pieces& pieces) { io::count_ranges(pieces, count, interrupts); });
  }
  return joined("result:  ", selection.shape, ", ", counted(result.size_in_bytes(), "byte"),
                "\nread:    ", counted(count.bytes, "byte"), " in ",
                counted(count.ranges, "range"));
}

}  // namespace slicekit
