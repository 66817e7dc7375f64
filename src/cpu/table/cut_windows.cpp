#include "cpu/table/cut_windows.hpp"

#include <algorithm>

namespace slicekit::cpu {
namespace {

class Cutter {
 public:
  Cutter(const TablePlan& plan, int64_t entry, Ownership owned,
         FunctionRef<void(const Nest&)> visit)
      : plan_(plan), entry_(entry), owned_(owned), visit_(visit) {}

  /// Cuts `part` along the terms from `term` on, and visits each piece.
  void cut(const Nest& part, int term) const {
    if (term == plan_.terms.size()) return visit_piece(part);
    const Locator locator = locator_for(plan_.terms, term, owned_);
    const Bounds& bounds = locator.bounds;
    int64_t value = 0;
    fetch(plan_.terms[term], entry_, 1, &value);
    const int64_t first = bounds.start_of(value);
    if (!locator.touches(first)) return;
    for (int64_t taken = 0; taken < bounds.size;) {
      const int64_t start = bounds.position(first, taken);
      const int64_t count = bounds.run_length(first, taken);
      const int64_t begin = std::max(start, locator.begin);
      const int64_t end = std::min(start + count, locator.end);
      if (begin < end)
        cut(narrowed(part, term, begin, taken + begin - start, end - begin), term + 1);
      taken += count;
    }
  }

 private:
  /// `count` positions from `position` on the term's axis, which are those from `taken` in its
  /// window.
  Nest narrowed(Nest part, int term, int64_t position, int64_t taken, int64_t count) const {
    const Term& source = plan_.terms[term];
    part.shift(plan_.oriented((position - taken) * source.stride, 0));
    if (source.bounds.is_window) {
      Loop& loop = part.loops[source.window_loop];
      part.shift({taken * loop.dst, taken * loop.src});
      loop.count = count;
    }
    return part;
  }

  void visit_piece(const Nest& part) const {
    Nest piece(part.dst, part.src, part.operation);
    simplify(piece, part.loops);
    visit_(piece);
  }

  const TablePlan& plan_;
  int64_t entry_;
  Ownership owned_;
  FunctionRef<void(const Nest&)> visit_;
};

}  // namespace

void for_each_part_inside(const TablePlan& plan, int64_t entry, Offsets offsets, Ownership owned,
                          FunctionRef<void(const Nest&)> visit) {
  Nest whole = plan.uncut;
  whole.shift(offsets);
  Cutter(plan, entry, owned, visit).cut(whole, 0);
}

}  // namespace slicekit::cpu
