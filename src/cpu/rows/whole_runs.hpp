#pragma once

#include "cpu/rows/held_totals.hpp"

namespace slicekit::cpu::rows {

/// The method for an embedding bag or a sparse product: ascending targets, and one index array or
/// none on the source's side. Such a job waits for scattered rows nearly all the time, and any pass
/// that lists offsets would leave the memory idle. So only the runs are listed, and the kernel
/// reads the source's positions itself.
class WholeRuns {
 public:
  /// The targets must also ascend.
  static bool suits(const RowPlan& plan, const Combiner& combiner);

  /// The worker's memory has room for the totals of `capacity` targets, if the reduction has any.
  WholeRuns(const RowPlan& plan, const Panel& panel, Worker& worker, int64_t capacity,
            Painter& painter);

  /// The entries are whole runs. It returns false, half done, at a position that needs the
  /// rules of a mode.
  bool run(int64_t begin, int64_t end);

 private:
  int64_t list_segments(int64_t begin, int64_t end);
  int64_t list_runs(int64_t begin, int64_t end);
  bool reduce_runs(int64_t begin, int64_t count);
  bool accumulate(const Bases& bases, Runs runs, int64_t entries);
  Positions positions(int64_t first, int64_t count);

  static constexpr int64_t kMostRuns = Batch::kEntries;
  static constexpr int64_t kAhead = 32;

  const RowPlan& plan_;
  const Panel& panel_;
  Drawer& drawer_;
  const Buffers& buffers_;
  byte* memory_;
  Painter& painter_;
  bool has_totals_;
  int64_t capacity_;
  int64_t most_entries_;
  int64_t segment_ = 0;  // The next one.
  std::optional<std::array<byte, sizeof(double)>> start_;
  int64_t targets_[kMostRuns];
  int64_t ends_[kMostRuns];
  int64_t listed_[kManyEntries + kAhead];
};

/// True if the source's index array has only values that need no rule.
bool has_plain_positions(const RowPlan& plan);

}  // namespace slicekit::cpu::rows
