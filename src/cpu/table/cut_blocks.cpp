#include "cpu/table/cut_blocks.hpp"

#include <algorithm>

#include "cpu/strided/methods.hpp"
#include "cpu/strided/tiling_cache.hpp"

namespace slicekit::cpu {
namespace {

/// A large block is read in slabs of this size, so that its narrow borders find their lines in the
/// cache.
constexpr int64_t kSlabBytes = 64 * KiB;

/// The pieces of crops have ever new sizes, but their rows all have one of a few kinds.
bool try_running_by_rows(const Nest& piece, const byte* src) {
  const int depth = piece.loops.size();
  if (!piece.operation.is_move() || depth == 0 || depth > kSmallNestDepth ||
      piece.bytes_written() > 2 * kSlabBytes)
    return false;
  const Loop cols = piece.loops.back();
  const Loop rows = depth > 1 ? piece.loops[depth - 2] : Loop{};
  if (cols.count * piece.word < kCacheLine) {
    // Short rows that lie close together are a pattern, which a tiling of its own can shuffle.
    if (depth > 1 && rows.dst < kCacheLine / 2) return false;
    move_small_nest(piece, piece.dst, src);
    return true;
  }
  const Kernel& kernel = row_kernel(piece);
  const Loop planes = depth > 2 ? piece.loops[0] : Loop{};
  for (int64_t i = 0; i < planes.count; ++i)
    kernel({piece.dst + i * planes.dst, src + i * planes.src, rows, cols});
  return true;
}

}  // namespace

void CutBlocks::PieceRunner::operator()(const Nest& piece, bool is_inside) const {
  const byte* src = is_inside ? piece.src : fill;
  if (!try_running_by_rows(piece, src)) cpu::run(piece, piece.dst, src);
}

CutBlocks::CutBlocks(const TablePlan& plan, const byte* fill, Ownership owned)
    : plan_(plan), runner_{fill}, cutter_(plan, owned, fill != nullptr, runner_) {}

void CutBlocks::run(int64_t entry, Offsets offsets) {
  if (plan_.direction == Direction::Read && plan_.uncut.bytes_written() > 2 * kSlabBytes &&
      !plan_.uncut.loops.empty())
    return read_in_slabs(entry, offsets);
  cutter_.cut(entry, offsets);
}

void CutBlocks::read_in_slabs(int64_t entry, Offsets offsets) const {
  const Loops& loops = plan_.uncut.loops;
  const int64_t bytes = plan_.uncut.bytes_written();
  // Slabs are cut from the first loop whose steps are small enough, and repeated for those before
  // it.
  int along = 0;
  int64_t step_bytes = bytes / loops[0].count;
  while (step_bytes > 2 * kSlabBytes && along + 1 < loops.size())
    step_bytes /= loops[++along].count;
  const int64_t steps = std::max<int64_t>(kSlabBytes / step_bytes, 1);
  Loops slabs(loops.begin(), loops.begin() + along);
  slabs.push_back({ceil_div(loops[along].count, steps)});
  parallel(threads_for(2.0 * static_cast<double>(bytes)), [&](Share share) {
    // The wide pieces go first, because the hardware prefetches their lines, which the others
    // share.
    bool takes_wide = true;
    const auto run_piece = [&](const Nest& piece, bool is_inside) {
      const bool is_wide =
          !piece.loops.empty() && piece.loops.back().count * piece.word >= 4 * kCacheLine;
      if (is_wide == takes_wide) runner_(piece, is_inside);
    };
    Cutter cutter(plan_, {}, runner_.fill != nullptr, run_piece);
    const int64_t end = share.end(iterations(slabs));
    int64_t slab = share.begin(iterations(slabs));
    for (Odometer place(slabs, slab); slab < end; ++slab, place.advance()) {
      for (int i = 0; i < along; ++i) cutter.narrow(i, place.digit(i), place.digit(i) + 1);
      const int64_t first = place.digit(along) * steps;
      cutter.narrow(along, first, std::min(first + steps, loops[along].count));
      for (const bool pass : {true, false}) {
        takes_wide = pass;
        cutter.cut(entry, offsets);
      }
    }
  });
}

}  // namespace slicekit::cpu
