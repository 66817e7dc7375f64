#pragma once

#include <array>

#include "cpu/table/cutter.hpp"

namespace slicekit::cpu {

/// Runs the blocks that cannot be run whole, because an edge or a length cuts a window, or its step
/// is unusual. Each thread has its own.
class CutBlocks : Immovable {
 public:
  /// `fill`, if given, is one element for what a read leaves out.
  CutBlocks(const TablePlan& plan, const byte* fill, Ownership owned);

  /// Each block then also runs for every step of `loop`.
  void repeat(Loop loop) {
    cutter_.repeat(loop);
    element_bytes_ = 0;
  }

  /// `offsets` lead from the plan's start to the entry, but for what its terms add.
  void run(int64_t entry, Offsets offsets);

 private:
  struct PieceRunner {
    void operator()(const Nest& piece, bool is_inside) const;

    const byte* fill;
  };

  bool try_copying(int64_t entry, Offsets offsets) const;
  void fill_bytes(byte* dst, int64_t bytes) const;
  void read_in_slabs(int64_t entry, Offsets offsets) const;

  const TablePlan& plan_;
  PieceRunner runner_;
  Cutter cutter_;
  int64_t element_bytes_;   // Of a lone window whose block is one run of bytes, or else zero.
  int64_t fill_bytes_ = 0;  // Whole fill values at the start of `fills_`.
  std::array<byte, KiB> fills_;
};

}  // namespace slicekit::cpu
