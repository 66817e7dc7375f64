#include "cpu/small_tables.hpp"

#include "cpu/blocks.hpp"
#include "cpu/mask_table.hpp"

namespace slicekit::cpu {
namespace {

constexpr int64_t kFewMoves = 256;
constexpr int64_t kShortMask = 32;

/// A long run counts as one move for each cache line.
int64_t moves_in(const Nest& block) {
  return block.run_bytes() > block.word ? iterations(block.loops) / kCacheLine
                                        : iterations(block.loops);
}

void move_entries(const TablePlan& plan, const int64_t* offsets, int64_t count) {
  const Nest& block = plan.block;
  const Kernel kernel(block);
  Odometer outer(plan.outer, 0);
  for (int64_t left = iterations(plan.outer); left > 0; --left, outer.advance()) {
    const Tile rows = rows_at(plan, {0, count, offsets, false}, outer.offsets());
    if (block.loops.empty()) {
      word_mover(block.word)(kernel, rows);
      continue;
    }
    for (int64_t i = 0; i < count; ++i) move_small_nest(block, rows.dst_row(i), rows.src_row(i));
  }
}

void move_under_short_mask(const TablePlan& plan, int64_t elements) {
  int64_t offsets[kShortMask];
  const int64_t count = list_singly(plan.mask.data, plan.mask.loops, 0, elements, offsets);
  // There are more than were counted if another thread has changed the mask.
  move_entries(plan, offsets, plan.entries == kUnknown ? count : std::min(count, plan.entries));
}

bool try_mask(const TablePlan& plan, int64_t most_entries) {
  const int64_t elements = iterations(plan.mask.loops);
  if (elements <= std::min(kShortMask, most_entries)) {
    move_under_short_mask(plan, elements);
    return true;
  }
  if (elements > 4 * KiB) return false;
  const MaskTable mask(plan);
  if (mask.has_vector_kernel()) {
    if (plan.outer.empty()) mask.move(0, mask.chunk_count(), {});
    return plan.outer.empty();
  }
  if ((plan.entries == kUnknown ? elements / 2 : plan.entries) > most_entries) return false;
  if (elements > kLongestListed) return false;
  Batch batch;
  mask.list(0, mask.chunk_count(), batch, [&] { move_entries(plan, batch.offsets, batch.count); });
  return true;
}

}  // namespace

bool try_small_table(const TablePlan& plan) {
  const Nest& block = plan.block;
  if (!block.operation.is_move() || block.loops.size() > kSmallNestDepth ||
      plan.dense_entries.size() > 1)
    return false;
  const int64_t moves = iterations(plan.outer) * moves_in(block);
  if (moves > kFewMoves) return false;
  const int64_t most_entries = moves == 1 ? kFewMoves : kFewMoves / moves;
  if (plan.has_mask()) return try_mask(plan, most_entries);
  if (plan.entries > most_entries) return false;
  Batch batch;
  batch.draw(plan, 0, plan.entries, {});
  if (!batch.has_marks) move_entries(plan, batch.offsets, batch.count);
  return !batch.has_marks;
}

}  // namespace slicekit::cpu
