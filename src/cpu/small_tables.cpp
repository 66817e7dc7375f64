#include "cpu/small_tables.hpp"

#include "cpu/blocks.hpp"
#include "cpu/mask_table.hpp"

namespace slicekit::cpu {
namespace {

constexpr int64_t kFewMoves = 256;
constexpr int64_t kShortMask = 32;

enum class SmallTable : std::uint8_t { No, Listed, ShortMask, VectorMask, ListedMask };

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

SmallTable choose_for_mask(const TablePlan& plan, int64_t most_entries) {
  const int64_t elements = iterations(plan.mask.loops);
  if (elements <= std::min(kShortMask, most_entries)) return SmallTable::ShortMask;
  if (elements > 4 * KiB) return SmallTable::No;
  if (MaskTable(plan).has_vector_kernel())
    return plan.outer.empty() ? SmallTable::VectorMask : SmallTable::No;
  const int64_t entries = plan.entries == kUnknown ? elements / 2 : plan.entries;
  return entries <= most_entries && elements <= kLongestListed ? SmallTable::ListedMask
                                                               : SmallTable::No;
}

/// For `Listed`, the entries are drawn into `batch`.
SmallTable choose(const TablePlan& plan, Batch& batch) {
  const Nest& block = plan.block;
  if (!block.operation.is_move() || block.loops.size() > kSmallNestDepth ||
      plan.dense_entries.size() > 1)
    return SmallTable::No;
  const int64_t moves = iterations(plan.outer) * moves_in(block);
  if (moves > kFewMoves) return SmallTable::No;
  const int64_t most_entries = moves == 1 ? kFewMoves : kFewMoves / moves;
  if (plan.has_mask()) return choose_for_mask(plan, most_entries);
  if (plan.entries > most_entries) return SmallTable::No;
  batch.draw(plan, 0, plan.entries, {});
  return batch.has_marks ? SmallTable::No : SmallTable::Listed;
}

}  // namespace

bool try_small_table(const TablePlan& plan) {
  Batch batch;
  const auto move_batch = [&] { move_entries(plan, batch.offsets, batch.count); };
  const SmallTable choice = choose(plan, batch);
  if (choice == SmallTable::Listed) move_batch();
  if (choice == SmallTable::ShortMask) move_under_short_mask(plan, iterations(plan.mask.loops));
  if (choice == SmallTable::VectorMask || choice == SmallTable::ListedMask) {
    const MaskTable mask(plan);
    if (choice == SmallTable::VectorMask) mask.move(0, mask.chunk_count(), {});
    if (choice == SmallTable::ListedMask) mask.list(0, mask.chunk_count(), batch, move_batch);
  }
  return choice != SmallTable::No;
}

const char* small_table_kernel(const TablePlan& plan) {
  Batch batch;
  const SmallTable choice = choose(plan, batch);
  if (choice == SmallTable::No) return nullptr;
  return choice == SmallTable::VectorMask ? "vector compress" : "small move, at listed offsets";
}

}  // namespace slicekit::cpu
