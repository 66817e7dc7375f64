#pragma once

#include <span>

#include "cpu/strided/tiling.hpp"
#include "cpu/wide/rows.hpp"

namespace slicekit::cpu::wide {

/// Moves rows between the operands and a buffer of totals, in which each row is contiguous and has
/// the working type. Targets pass through `staging` a few at a time, so that short ones are cast
/// together.
class RowKernels {
 public:
  explicit RowKernels(const Nest& row);

  /// Of one row in the buffer of totals.
  int64_t row_bytes() const { return elements_ * working_.size(); }
  int64_t staging_bytes() const {
    return round_up(rows_in_piece_ * elements_ * row_.word, kCacheLine);
  }

  // `outer` is the present iteration of the plan's outer loops.
  void widen(Offsets outer, std::span<const int64_t> targets, byte* totals, byte* staging) const;
  void narrow(Offsets outer, std::span<const int64_t> targets, const byte* totals,
              byte* staging) const;

  /// Combines the value's rows into the totals, each at its one of `places`.
  void combine(Offsets outer, const RowBatch& rows, const int64_t* places, byte* totals) const;

 private:
  template <class Visit>
  void for_each_piece(std::span<const int64_t> offsets, const Visit& visit) const;

  const Nest& row_;
  DType working_;
  int64_t elements_;
  int64_t rows_in_piece_;
  Tiling read_targets_;
  Tiling write_targets_;
  Tiling combine_;
  CastFunction widen_targets_;
  CastFunction narrow_targets_;
};

}  // namespace slicekit::cpu::wide
