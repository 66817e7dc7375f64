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
  return entries <= most_entries && mask.try_listing_once(batch_);
}

bool SmallTable::run() const {
  const Nest& block = plan_.block;
  if (block.loops.empty()) {
    move_words();
    return true;
  }
  Odometer outer(plan_.outer, 0);
  for (int64_t left = iterations(plan_.outer); left > 0; --left, outer.advance()) {
    const Tile rows = rows_at(plan_, batch_.entries(), outer.offsets());
    for (int64_t i = 0; i < batch_.count; ++i)
      move_small_nest(block, rows.dst_row(i), rows.src_row(i));
  }
  return true;
}

/// The longest outer loop gives each tile's columns, if it is longer than the table.
void SmallTable::move_words() const {
  const Kernel kernel(plan_.block);
  const TileFunction move = word_mover(kernel.word);
  Loops loops = plan_.outer;
  Loop cols;
  const auto longest = std::ranges::max_element(loops, {}, &Loop::count);
  if (longest != loops.end() && longest->count > batch_.count) {
    cols = *longest;
    loops.erase(static_cast<int>(longest - loops.begin()));
  }
  Odometer outer(loops, 0);
  for (int64_t left = iterations(loops); left > 0; --left, outer.advance()) {
    Tile tile = rows_at(plan_, batch_.entries(), outer.offsets());
    tile.cols = cols;
    move(kernel, tile);
  }
}

}  // namespace slicekit::cpu
