#pragma once

#include "cpu/rows/combiner.hpp"
#include "cpu/rows/numbering.hpp"
#include "cpu/rows/painter.hpp"

namespace slicekit::cpu::rows {

/// The kernels for rows of one shape.
struct RowKernels {
  RowKernels(const RowPlan& plan, const RowLoops& row, std::optional<Carrier> carrier)
      : combiner(plan, row, carrier) {
    if (carrier) totals.emplace(plan, without_summed(row), *carrier);
  }

  Combiner combiner;
  Deferred<Totals> totals;
};

/// One iteration of a plan's outer loops.
struct Panel {
  Bases bases;
  const RowKernels& kernels;
};

/// What one thread works with.
struct Worker {
  // As an aggregate it would first be cleared, with all of the drawer's lists.
  Worker(const RowPlan& plan, const SortedRows* sorted, byte* memory)
      : drawer(plan, sorted), memory(memory) {}

  Drawer drawer;
  Buffers buffers{};
  byte* memory;
};

/// Totals for targets whose entries come together. A few targets are held at a time.
class RunTotals {
 public:
  /// `memory` has room for the totals of `capacity` targets, which is at most `Batch::kEntries`.
  RunTotals(const Panel& panel, const Buffers& buffers, byte* memory, int64_t capacity,
            Painter& painter)
      : panel_(panel), buffers_(buffers), memory_(memory), capacity_(capacity), painter_(painter) {}

  void add(RowBatch batch);

  /// Writes the targets that are held. Their entries must all have come.
  void flush();

 private:
  int64_t take_runs(const int64_t* targets, int64_t first, int64_t end);

  const Panel& panel_;
  const Buffers& buffers_;
  byte* memory_;
  int64_t capacity_;
  Painter& painter_;
  int64_t held_ = 0;
  int64_t targets_[Batch::kEntries];
  int64_t counts_[Batch::kEntries];
  int64_t places_[2 * Batch::kEntries] = {};
};

/// Totals for targets that come in any order. All that are touched are held until the end.
class NumberedTotals {
 public:
  NumberedTotals(const RowPlan& plan, int64_t row_bytes);

  /// If not, `add` may throw, but only in the first panel.
  bool has_room_for_all() const { return numbering_.has_room_for_all(); }

  void add(const Panel& panel, RowBatch batch, const Buffers& buffers);

  /// Writes the targets, and is then ready for the same entries in another panel.
  void flush(const Panel& panel, const Buffers& buffers);

 private:
  void make_room(int64_t targets);
  byte* totals() { return reinterpret_cast<byte*>(memory_.data()); }

  Numbering numbering_;
  int64_t row_bytes_;
  bool needs_counts_;
  int64_t begun_ = 0;
  Scratch<double> memory_;  // Words are copied faster than bytes when it grows.
  Scratch<int64_t> counts_;
};

}  // namespace slicekit::cpu::rows
