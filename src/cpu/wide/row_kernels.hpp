#pragma once

#include <span>

#include "cpu/sweep.hpp"

namespace slicekit::cpu::wide {

/// Moves rows between the operands and a buffer of totals, in which each row is contiguous and has
/// the working type. Each step goes through `staging`, a few rows at a time, so that the ordinary
/// kernels move and cast them in the first cache.
class RowKernels {
 public:
  explicit RowKernels(const Nest& row);

  /// Of one row in the buffer of totals.
  int64_t row_bytes() const { return elements_ * working_.size(); }
  int64_t staging_bytes() const { return 2 * half_; }

  // `outer` is the present iteration of the plan's outer loops.
  void widen(Offsets outer, std::span<const int64_t> targets, byte* totals, byte* staging) const;
  void narrow(Offsets outer, std::span<const int64_t> targets, const byte* totals,
              byte* staging) const;

  /// Combines the value's rows at `sources` into the totals, each at its one of `places`.
  void combine(Offsets outer, std::span<const int64_t> sources, const int64_t* places, byte* totals,
               byte* staging) const;

 private:
  template <class Visit>
  void for_each_piece(std::span<const int64_t> offsets, const Visit& visit) const;

  const Nest& row_;
  DType working_;
  int64_t elements_;
  int64_t rows_in_piece_;
  int64_t half_;
  Sweep read_targets_;
  Sweep write_targets_;
  Sweep read_values_;
  Sweep combine_;
  CastFunction widen_targets_;
  CastFunction narrow_targets_;
  CastFunction widen_values_;
};

}  // namespace slicekit::cpu::wide
