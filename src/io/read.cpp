#include "io/read.hpp"

#include "core/text.hpp"
#include "io/ranges.hpp"
#include "io/selected_pieces.hpp"
#include "verbs/operands.hpp"

namespace slicekit {
namespace {

Selection checked_selection(const FileArray& x, const Index& index, Mode mode, Host& host) {
  Selection selection = select(x.shape(), index, mode, host);
  place_lookups(selection, {});
  check_indices(selection);
  x.check();
  return selection;
}

void read(const FileArray& x, const Selection& selection, const Array& out, ReadMode options,
          Host& host) {
  if (out.size_in_bytes() == 0) return;
  host.expect_work(Host::kLongWork);  // Even one byte may wait for a disk.
  if (drops(options.mode) && selection.has_table())
    run_on({}, plan_copy(out, moved_to(fill_element(options, x.dtype()), {})));
  io::Interrupts interrupts(host);
  io::for_selected_pieces(x, selection, out, interrupts, [&](const io::Pieces& pieces) {
    io::read_ranges(x.file(), pieces, out.bytes(), interrupts);
  });
  x.check();  // What was read may be of two versions.
}

}  // namespace

Array get(const FileArray& x, const Index& index, ReadMode options, Host& host) {
  const Selection selection = checked_selection(x, index, options.mode, host);
  Array out = host.allocate(selection.shape, x.dtype(), {}, Contents::Any);
  read(x, selection, out, options, host);
  return out;
}

void get(const FileArray& x, const Index& index, const Array& out, ReadMode options, Host& host) {
  Selection selection = checked_selection(x, index, options.mode, host);
  check_out(out, x.dtype(), selection.shape);
  require_on({}, out, "out");
  detach_lookups(selection, extent_of(out));
  read(x, selection, out, options, host);
}

Array get(const FileArray& x, const Index& index, const ReadOptions& options) {
  Host host;
  return get(x, index, borrowed(options), host);
}

void get(const FileArray& x, const Index& index, const Array& out, const ReadOptions& options) {
  Host host;
  get(x, index, out, borrowed(options), host);
}

std::string explain(const FileArray& x, const Index& index, Mode mode) {
  Host host;
  return explain(x, index, mode, host);
}

std::string explain(const FileArray& x, const Index& index, Mode mode, Host& host) {
  const Selection selection = checked_selection(x, index, mode, host);
  const Array result = layout_only(selection.shape, x.dtype());
  io::ReadCount count;
  if (result.size_in_bytes() > 0) {
    io::Interrupts interrupts(host);
    io::for_selected_pieces(x, selection, result, interrupts, [&](const io::Pieces& pieces) {
      io::count_ranges(pieces, count, interrupts);
    });
  }
  return joined("result:  ", selection.shape, ", ", counted(result.size_in_bytes(), "byte"),
                "\nread:    ", counted(count.bytes, "byte"), " in ",
                counted(count.ranges, "range"));
}

}  // namespace slicekit
