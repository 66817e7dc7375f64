#pragma once

#include "index/selection.hpp"
#include "plan/nest.hpp"

// A Selection laid over strides. Nothing here depends on the device.
namespace slicekit {

enum class Direction : std::uint8_t { Read, Write };

/// The selected part of `indexed` is read into `dense`, or written from it. `dense` broadcasts to
/// the selection, which is not empty, and the memory that is written overlaps no other operand.
struct Transfer {
  Direction direction;
  const Array& indexed;
  const Selection& selection;
  const Array& dense;
  Reduce reduce = Reduce::None;
};

/// One index array, the starts of one window, segments, or the walk along an axis of the table, as
/// a source of offsets into the indexed array.
struct Term {
  Term(const byte* values, DType type, Bounds rules, int64_t axis_stride)
      : data(values), dtype(type), bounds(rules), stride(axis_stride) {}
  /// It has no loops yet.
  Term(const Lookup& lookup, const Strides& strides);

  /// True if the values are plain integers in `data`.
  bool is_array() const {
    return data != nullptr && segments == 0 && !bounds.has_stretches && spread.size == 0;
  }

  const byte* data;  ///< Null for a walk, whose values are the offsets that `loops` give.
  DType dtype;
  Bounds bounds;
  int64_t stride;
  int64_t window_step = 1;  ///< That of the plan's block.
  int window_loop = -1;     ///< Where a window's offset axis is in `TablePlan::uncut`.
  Loops loops;              ///< Read `data`, as the source, entry by entry.

  /// If there are any, `data` is their offsets, as int64, and `loops` count through their total.
  int64_t segments = 0;

  // If each element of a window is an entry: the window's bounds, and the entries from one of its
  // elements to the next. `bounds` then drop the single positions that are outside.
  Bounds spread{};
  int64_t spread_period = 0;
};

/// True if the mode of one of the terms leaves out what lies outside the array.
inline bool may_drop(std::span<const Term> terms) {
  return std::ranges::any_of(terms, [](const Term& term) { return drops(term.bounds.mode); });
}

/// The step of a term's loops along one of the last `rank` axes of its table.
int64_t term_step(const Lookup& lookup, int axis, int rank);

/// A lone mask as a source of offsets: each true element is an entry.
struct MaskTerm {
  void assign(const Lookup& lookup, const Strides& strides);

  /// The bits of all its strides in the indexed array, which say how its offsets are aligned.
  int64_t stride_bits() const {
    int64_t bits = 0;
    for (const Loop& loop : loops) bits |= loop.dst;
    return bits;
  }

  const byte* data = nullptr;
  const MaskTotals* totals = nullptr;
  Loops loops;  ///< The mask is the source, and `dst` is the offset into the indexed array.
};

/// For each iteration of `outer`, for each entry of the table in order, run `block`. An entry's
/// offset into the indexed array is the sum of its terms, or comes from the mask. The table is
/// never stored: devices draw it piece by piece.
struct TablePlan {
  explicit TablePlan(const Transfer& transfer);

  bool has_mask() const { return mask.data != nullptr; }
  bool has_windows() const;

  /// How many positions one entry selects on the indexed axes.
  int64_t elements_of_window() const;

  /// From one entry to the next on the dense side, if that is the same for all.
  int64_t dense_step() const { return dense_entries.empty() ? 0 : dense_entries[0].src; }

  /// Offsets on the indexed and the dense side, as destination and source.
  Offsets oriented(int64_t indexed, int64_t dense) const {
    return direction == Direction::Read ? Offsets{dense, indexed} : Offsets{indexed, dense};
  }

  int64_t dense_of(Offsets offsets) const {
    return direction == Direction::Read ? offsets.dst : offsets.src;
  }

  /// Divides the loops of `uncut`, which has no window's: `far` go around the table, `near` stay.
  void hoist(const Loops& far, const Loops& near);

  Direction direction;
  Nest uncut;  ///< `block` before it was simplified, for windows that an edge cuts.
  Nest block;
  Loops outer;
  int64_t entries = 1;  ///< `kUnknown` for a mask that was not counted.
  /// The entries make so many equal groups, one after another, which share no element.
  int64_t groups = 1;
  Loops dense_entries;  ///< `src` is each entry's offset on the dense side.
  SmallVector<Term, 3> terms;
  MaskTerm mask;
};

/// What a GPU must do about values that `Mode::Raise` refuses. The CPU always checks as it goes.
enum class Check : std::uint8_t {
  Done,    ///< There are none.
  AsUsed,  ///< It reports them, and may have written meanwhile.
  First,   ///< It reports them, and then has written nothing.
};

struct TableOptions {
  /// One element, for what a read finds outside the array.
  const byte* fill = nullptr;
  bool is_fill_on_host = true;
  /// Entries that write the same place, if there are any, may do so in any order.
  bool is_order_free = false;
  /// Sums must have the same bits in every run.
  bool is_deterministic = false;
  Check check = Check::AsUsed;
  /// A mean counts the target's old value.
  bool includes_self = true;
};

/// Where the selection starts in an array with these strides, before its lookups add to that.
int64_t origin_offset(const Strides& strides, const Selection& selection);

inline int64_t stride_of(const Strides& strides, Walk walk) {
  return walk.axis == kNoAxis ? 0 : walk.step * strides[walk.axis];
}

/// The plan for a selection with no table.
Nest plan_strided(const Transfer& transfer);

/// The plan that writes `src`, broadcast, over all of `dst`.
Nest plan_copy(const Array& dst, const Array& src, Reduce reduce = Reduce::None);

/// The same memory as the selected part of `array`, for a selection with no table.
Array view_of(const Array& array, const Selection& selection);

/// An upper bound on the pages of `page` bytes that hold selected elements.
double pages_touched(const Strides& strides, const Selection& selection, int64_t page);

}  // namespace slicekit
