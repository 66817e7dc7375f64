#pragma once

#include <optional>

#include "cpu/rows/reader.hpp"

// Some reductions cannot work in the target itself: a mean, a sum that must be rounded only once,
// and one that forgets the old value. Each target then gets a row of totals in a buffer, which is
// begun once, takes all of that target's values in order, and is finished once.
namespace slicekit::cpu::rows {

/// What values are combined into.
struct Carrier {
  /// Of one element.
  int64_t size() const;

  DType dtype;
  Reduce reduce;  ///< `Mean` stands for a `MeanSum` of terms of `dtype`.
};

/// Empty if the reduction can work in the target.
std::optional<Carrier> totals_for(const RowPlan& plan);

class Totals {
 public:
  Totals(const RowPlan& plan, const RowLoops& row, Carrier carrier);

  int64_t row_bytes() const { return elements_ * carrier_.size(); }

  /// `targets` are offsets, and have one row of `totals` each.
  void begin(const Bases& bases, std::span<const int64_t> targets, byte* totals,
             const Buffers& buffers) const;

  /// A mean needs `counts`: how many values each target has had.
  void finish(const Bases& bases, std::span<const int64_t> targets, const byte* totals,
              const int64_t* counts, const Buffers& buffers) const;

 private:
  const RowTransfer& transfer_;
  DType target_;
  Carrier carrier_;
  int64_t elements_;
  DType old_type_;      // In which the targets are read.
  bool has_long_runs_;  // The rows are worth casting straight into the target.
  RowReader reader_;
  Tiling writer_;
};

}  // namespace slicekit::cpu::rows
