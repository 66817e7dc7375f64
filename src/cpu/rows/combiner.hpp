#pragma once

#include "cpu/kernels/listed_rows.hpp"
#include "cpu/rows/totals.hpp"

namespace slicekit::cpu::rows {

inline constexpr int64_t kManyEntries = 8 * Batch::kEntries;

/// Combines the values of a batch of entries into their targets, or into those targets' totals.
class Combiner {
 public:
  /// With `totals`, the target's base and offsets lead to contiguous rows of those.
  Combiner(const RowPlan& plan, const RowLoops& row, std::optional<Carrier> totals);

  void run(const Bases& bases, const RowBatch& batch, const Buffers& buffers) const;

  const char* kernel_name(bool has_runs) const;
  Carrier carrier() const { return carrier_; }

  /// True if the target's own rows have the type and the layout of those that it combines into.
  bool suits_target() const { return suits_target_; }
  int64_t target_row_bytes() const {
    return elements_ / plan_.summed * plan_.sides[kTarget].dtype.size();
  }

  /// True if rows can be reduced in registers, by the next method.
  bool accumulates() const { return accumulate_ != nullptr; }

  /// The most entries that it takes at once.
  int64_t longest_accumulation() const {
    return scale_ ? rows_in_piece(groups(kTarget, kSource).count) : kManyEntries;
  }

  /// The scales of `count` entries whose offsets are evenly spaced from `first` on.
  Scales scales_from(const Bases& bases, int64_t first, int64_t step, int64_t count,
                     const Buffers& buffers) const;

  /// Returns false, half done, at a bad position.
  bool accumulate(const Bases& bases, Runs runs, Positions positions, Scales scales) const;

 private:
  bool uses_registers(bool has_runs) const { return accumulate_ && (has_runs || !direct_); }
  void prepare_pieces();
  bool try_accumulating();
  bool has_one_run(Role role, int64_t size) const;
  Loop groups(Role first, Role second) const;

  Scales read_scales(const Bases& bases, const RowBatch& entries, const Buffers& buffers) const;
  void accumulate(const Bases& bases, const RowBatch& batch, const Buffers& buffers) const;
  void run_piece(const Bases& bases, const RowBatch& piece, const Buffers& buffers) const;
  void read_dots(const Bases& bases, const RowBatch& piece, const Buffers& buffers) const;
  void find_ties(const Bases& bases, const RowBatch& piece, const Buffers& buffers) const;
  void keep_ties(const RowBatch& piece, byte* values, const Buffers& buffers) const;

  const RowPlan& plan_;
  Carrier carrier_;
  RowLoops row_;
  int64_t elements_;
  bool suits_target_;

  // The two ways that read the source where it is.
  AccumulateKernel accumulate_ = nullptr;
  Deferred<Tiling> direct_;

  // The way for everything else, through buffers.
  Deferred<ProductReader> values_;
  Deferred<Tiling> writer_;
  Deferred<ProductReader> rivals_;
  Deferred<RowReader> extremes_;
  Deferred<RowReader> source_;  // For sums of products.
  Deferred<RowReader> scale_;   // For those, or else one element of each group for `accumulate_`.
};

}  // namespace slicekit::cpu::rows
