#pragma once

#include "cpu/table/indices.hpp"
#include "plan/plan.hpp"

namespace slicekit::cpu {

/// Cuts the block of one entry into pieces, in which each window is a single run.
class Cutter {
 public:
  /// A piece that is not inside has no source. Pieces come in the order of the windows' elements.
  using Visit = FunctionRef<void(const Nest& piece, bool is_inside)>;

  /// `visit` must outlive this. It gets pieces that are outside only if `wants_outside`.
  Cutter(const TablePlan& plan, Ownership owned, bool wants_outside, Visit visit)
      : plan_(plan),
        owned_(owned),
        wants_outside_(wants_outside),
        visit_(visit),
        block_(plan.uncut) {}

  /// Each piece then also runs for every step of `loop`.
  void repeat(Loop loop) { block_.loops.push_back(loop); }

  /// Leaves only the steps from `begin` up to `end` of one of the uncut block's loops. Those before
  /// it must have been narrowed.
  void narrow(int loop, int64_t begin, int64_t end);

  /// `offsets` lead from the plan's start to the entry, but for what its terms add.
  void cut(int64_t entry, Offsets offsets);

 private:
  void cut_from(int term, Offsets offsets);
  void visit_piece(Offsets offsets, bool is_inside) const;

  const TablePlan& plan_;
  Ownership owned_;
  bool wants_outside_;
  Visit visit_;
  Nest block_;                              // Its loops change from piece to piece.
  SmallVector<int64_t, kMaxRank> skipped_;  // Steps of each of the first loops.
  Stretch stretches_[kMaxRank];
};

}  // namespace slicekit::cpu
