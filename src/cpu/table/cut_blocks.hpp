#pragma once

#include "cpu/table/cutter.hpp"

namespace slicekit::cpu {

/// Runs the blocks that cannot be run whole, because an edge or a length cuts a window, or its step
/// is unusual. Each thread has its own.
class CutBlocks : Immovable {
 public:
  /// `fill`, if given, is one element for what a read leaves out.
  CutBlocks(const TablePlan& plan, const byte* fill, Ownership owned);

  /// Each block then also runs for every step of `loop`.
  void repeat(Loop loop) { cutter_.repeat(loop); }

  /// `offsets` lead from the plan's start to the entry, but for what its terms add.
  void run(int64_t entry, Offsets offsets);

 private:
  struct PieceRunner {
    void operator()(const Nest& piece, bool is_inside) const;

    const byte* fill;
  };

  void read_in_slabs(int64_t entry, Offsets offsets) const;

  const TablePlan& plan_;
  PieceRunner runner_;
  Cutter cutter_;
};

}  // namespace slicekit::cpu
