#pragma once

#include <limits>

#include "core/memory.hpp"
#include "cpu/rows/numbering.hpp"
#include "cpu/table/batch.hpp"
#include "plan/rows.hpp"

namespace slicekit::cpu::rows {

/// Some entries, as the offset of each operand's row. Every target lies inside its array.
struct RowBatch {
  RowBatch some(int64_t first, int64_t taken) const {
    RowBatch part{taken, listed - first, offsets, has_marks, has_runs};
    for (const int64_t*& list : part.offsets) list += first;
    return part;
  }

  int64_t count;
  int64_t listed;  ///< At least `count`. The others will be needed next, and may be prefetched.
  ByRole<const int64_t*> offsets;
  bool has_marks;         ///< Another operand's offset may be `kOutside` or `kCut`.
  bool has_runs = false;  ///< Consecutive entries are likely to have one target.
};

/// The targets that one thread writes: those with offsets from `begin` up to `end`.
struct Owned {
  friend bool operator==(Owned, Owned) = default;

  int64_t begin = kCut + 1;
  int64_t end = std::numeric_limits<int64_t>::max();
};

/// All the entries whose targets lie inside, in an order that brings those of each target together
/// and keeps their own.
struct SortedRows {
  /// With a source and a scale.
  static constexpr int64_t kBytesForEntry = 24;
  static constexpr int64_t kMostEntries = std::numeric_limits<std::uint32_t>::max();

  explicit SortedRows(const RowPlan& plan);

  Numbering numbering;
  Scratch<std::uint32_t> numbers;    ///< Of the targets, in the new order.
  ByRole<Scratch<int64_t>> offsets;  ///< Of the other operands, in the plan's order.
  Scratch<std::uint32_t> order;
  bool has_marks = false;
  bool all_inside = true;
};

/// True if both have one mask, and the same offset for each of its elements.
inline bool share_mask(const Side& a, const Side& b) {
  return a.mask.data != nullptr && a.mask.data == b.mask.data && a.mask.loops == b.mask.loops;
}

/// Lists the true elements of a mask from any one on. It is quickest if it goes on where it was.
class MaskCursor {
 public:
  void draw(const MaskTerm& mask, int64_t first, int64_t count, int64_t* offsets);

 private:
  int64_t next_element_ = 0;
  int64_t first_entry_ = 0;  // Of those that are listed.
  int64_t count_ = 0;
  int64_t listed_[kLongestListed];
};

/// Draws a plan's entries for one thread. What it gives lasts until it is next used.
class Drawer {
 public:
  /// With `sorted`, entries are counted in its order.
  explicit Drawer(const RowPlan& plan, const SortedRows* sorted = nullptr)
      : plan_(plan), sorted_(sorted) {}

  /// Calls `use` with batches, none of them empty, of the owned entries from `begin` to `end`.
  template <class Use>
  void for_each_batch(int64_t begin, int64_t end, Owned owned, const Use& use) {
    while (begin < end) {
      if (const RowBatch batch = draw(begin, end, owned); batch.count > 0) use(batch);
    }
  }

  /// The targets of up to `Batch::kEntries` entries. They may be marks.
  std::span<const int64_t> targets(int64_t first, int64_t count);

  /// False if anything that it has drawn may have been outside its array.
  bool all_inside() const { return all_inside_; }

 private:
  RowBatch draw(int64_t& next, int64_t end, Owned owned);
  bool draw_side(int role, int64_t first, int64_t count, int64_t* offsets);
  void extend(RowBatch& batch, int64_t first, int64_t count, Owned owned);
  int64_t keep_owned(int64_t first, int64_t count, Owned owned);

  const RowPlan& plan_;
  const SortedRows* sorted_;
  bool all_inside_ = true;
  RowBatch held_back_{};
  ByRole<bool> expects_plain_values_{true, true, true, true, true, true};
  ByRole<MaskCursor> cursors_;
  int64_t lists_[kRoles][2 * Batch::kEntries];
};

}  // namespace slicekit::cpu::rows
