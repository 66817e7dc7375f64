#pragma once

#include "cpu/strided/tiling.hpp"
#include "cpu/table/batch.hpp"
#include "plan/plan.hpp"

namespace slicekit::cpu {

/// A row for each entry, where the entries are evenly spaced on the dense side.
Tile rows_at(const TablePlan& plan, Entries entries, Offsets outer);

/// Runs a table's block at some of its entries, in their order.
class Blocks {
 public:
  /// `fill`, if given, is one element for what a read finds outside the array.
  Blocks(const TablePlan& plan, const byte* fill);

  /// `outer` is the current iteration of the plan's outer loops.
  void run(Entries entries, Offsets outer, Ownership owned) const;

  /// The same for outer iterations `begin` to `end`, with less to do between them. Returns false
  /// unless each block is one short row, or some are cut.
  bool try_repeated(Entries entries, int64_t begin, int64_t end) const;

  const Tiling& tiling() const { return tiling_; }

 private:
  /// Writes the fill value over the dense side of a block.
  struct Filler {
    Filler(const TablePlan& plan, const byte* fill);

    Nest nest;
    Tiling tiling;
  };

  const byte* fill() const { return filler_ ? filler_->nest.src : nullptr; }
  bool try_cutting_once(Entries entries, int64_t begin, int64_t end) const;
  void run_at_rows(const Tile& places) const;
  void run_listed(Offsets outer, int64_t count, const int64_t* indexed, const int64_t* dense) const;
  void fill_marked(Entries entries, Offsets outer, const int64_t* dense) const;
  void run_with_marks(Entries entries, Offsets outer, Ownership owned, int64_t* dense) const;

  const TablePlan& plan_;
  Tiling tiling_;
  /// A small block of several loops is done one word at a time, for all the entries together.
  bool goes_word_by_word_;
  Deferred<Filler> filler_;
};

/// A short table that picks many words out of each row reads it in an order that the hardware
/// cannot foresee. This asks for all of a later row instead.
class RowPrefetcher {
 public:
  RowPrefetcher(const TablePlan& plan, Entries entries);

  void prefetch_after(Offsets outer) const {
    const byte* row = first_ + (reads_ ? outer.src : outer.dst);
    for (int64_t i = 0; i < bytes_; i += kCacheLine) __builtin_prefetch(row + i);
  }

 private:
  bool reads_;
  const byte* first_;
  int64_t bytes_ = 0;
};

}  // namespace slicekit::cpu
