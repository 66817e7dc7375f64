#include "cpu/table/small_tables.hpp"

#include "cpu/table/blocks.hpp"
#include "cpu/table/mask_table.hpp"

namespace slicekit::cpu {
namespace {

constexpr int64_t kFewMoves = 256;

/// A long run counts as one move for each cache line.
int64_t moves_in(const Nest& block) {
  return iterations(block.loops) / (block.run_bytes() > block.word ? kCacheLine : 1);
}

}  // namespace

SmallTable::SmallTable(const TablePlan& plan) : plan_(plan) {
  const Nest& block = plan.block;
  if (!block.operation.is_move() || block.loops.size() > kSmallNestDepth ||
      plan.dense_entries.size() > 1)
    return;
  const int64_t moves = iterations(plan.outer) * moves_in(block);
  if (moves > kFewMoves) return;
  const int64_t most_entries = moves == 1 ? kFewMoves : kFewMoves / moves;
  if (plan.has_mask()) {
    suits_ = try_listing_mask(most_entries);
  } else if (plan.entries <= most_entries) {
    batch_.draw(plan.terms, 0, plan.entries, {});
    suits_ = !batch_.has_marks;
  }
}

bool SmallTable::try_listing_mask(int64_t most_entries) {
  const MaskTable mask(plan_);
  const int64_t entries = plan_.entries == kUnknown ? mask.elements() / 2 : plan_.entries;
  if (entries > most_entries || !mask.fits_one_batch()) return false;
  mask.list(0, mask.chunk_count(), batch_, [] {});
  return true;
}

bool SmallTable::run() const {
  const Nest& block = plan_.block;
  const Kernel kernel(block);
  Odometer outer(plan_.outer, 0);
  for (int64_t left = iterations(plan_.outer); left > 0; --left, outer.advance()) {
    const Tile rows = rows_at(plan_, batch_.entries(), outer.offsets());
    if (block.loops.empty()) {
      word_mover(block.word)(kernel, rows);
      continue;
    }
    for (int64_t i = 0; i < batch_.count; ++i)
      move_small_nest(block, rows.dst_row(i), rows.src_row(i));
  }
  return true;
}

}  // namespace slicekit::cpu
