#include "cpu/table/blocks.hpp"

#include <algorithm>

#include "cpu/table/cut_blocks.hpp"

namespace slicekit::cpu {
namespace {

Nest fill_nest(const TablePlan& plan, const byte* fill) {
  Nest nest(plan.uncut.dst, fill, plan.uncut.operation);
  for (const Loop& loop : plan.uncut.loops) append_merged(nest.loops, {loop.count, loop.dst, 0});
  simplify(nest);
  return nest;
}

bool spans_beyond_cache(Loop loop) {
  return loop.count * std::max(loop.dst, std::abs(loop.src)) > MiB;
}

int64_t block_count(const TablePlan& plan) {
  return iterations(plan.outer) *
         (plan.entries == kUnknown ? iterations(plan.mask.loops) : plan.entries);
}

}  // namespace

Tile rows_at(const TablePlan& plan, Entries entries, Offsets outer) {
  const Offsets step = plan.oriented(0, plan.dense_step());
  Tile rows{plan.block.dst + outer.dst + entries.first * step.dst,
            plan.block.src + outer.src + entries.first * step.src,
            {entries.count, step.dst, step.src},
            {}};
  (plan.direction == Direction::Read ? rows.src_rows : rows.dst_rows) = entries.offsets;
  return rows;
}

RowPrefetcher::RowPrefetcher(const TablePlan& plan, Entries entries)
    : reads_(plan.direction == Direction::Read), first_(reads_ ? plan.block.src : plan.block.dst) {
  if (plan.outer.empty() || entries.count == 0 || entries.has_marks || !plan.block.loops.empty())
    return;
  const auto [lowest, highest] =
      std::minmax_element(entries.offsets, entries.offsets + entries.count);
  const int64_t span = *highest - *lowest + plan.block.word;
  if (span > entries.count * kCacheLine || span > 16 * KiB) return;
  const Loop& rows = plan.outer.back();
  first_ += *lowest + rows_to_prefetch(span) * (reads_ ? rows.src : rows.dst);
  bytes_ = span + kCacheLine - 1;
}

Blocks::Filler::Filler(const TablePlan& plan, const byte* fill)
    : nest(fill_nest(plan, fill)), tiling(nest) {}

Blocks::Blocks(const TablePlan& plan, const byte* fill)
    : plan_(plan), tiling_(plan.block, {.repeats = block_count(plan)}) {
  const bool blocks_may_overlap = plan.direction == Direction::Write && plan.has_windows();
  goes_word_by_word_ = !tiling_.is_vector() && plan.block.loops.size() > 1 &&
                       iterations(plan.block.loops) <= 32 && !blocks_may_overlap;
  if (fill != nullptr) filler_.emplace(plan, fill);
}

void Blocks::run(Entries entries, Offsets outer, Ownership owned) const {
  if (entries.has_marks || plan_.dense_entries.size() > 1) {
    int64_t dense[Batch::kEntries];
    list_steps(plan_.dense_entries, entries.first, entries.count, dense);
    if (entries.has_marks) return run_with_marks(entries, outer, owned, dense);
    return run_listed(outer, entries.count, entries.offsets, dense);
  }
  run_at_rows(rows_at(plan_, entries, outer));
}

/// Cutting an entry takes longer than a short row does, so it is done once for many of them.
bool Blocks::try_cutting_once(Entries entries, int64_t begin, int64_t end) const {
  const int64_t repeats = 32 * KiB / (entries.count * plan_.uncut.bytes_written());
  if (plan_.outer.empty() || std::min(repeats, plan_.outer.back().count) < 4 ||
      !std::ranges::contains(std::span(entries.offsets, entries.count), kCut))
    return false;
  int64_t dense[Batch::kEntries];
  list_steps(plan_.dense_entries, entries.first, entries.count, dense);
  for_each_run(plan_.outer, begin, end, repeats, [&](Offsets outer, Loop run) {
    CutBlocks cut(plan_, fill(), {});
    cut.repeat(run);
    for (int64_t i = 0; i < entries.count; ++i) cut.run(i, outer + plan_.oriented(0, dense[i]));
  });
  return true;
}

bool Blocks::try_repeated(Entries entries, int64_t begin, int64_t end) const {
  if (entries.has_marks) return try_cutting_once(entries, begin, end);
  if (plan_.dense_entries.size() > 1 || !tiling_.is_one_short_row()) return false;
  const Tile first = tiling_.tile_of_rows(rows_at(plan_, entries, {}));
  const bool is_far = tiling_.kernel().residence != Residence::NearCache ||
                      (!plan_.outer.empty() && spans_beyond_cache(plan_.outer[0]));
  const RowPrefetcher prefetcher(plan_, is_far ? entries : Entries{});
  Tile tile = first;
  for_each_run(plan_.outer, begin, end, end, [&](Offsets outer, Loop run) {
    for (int64_t i = 0; i < run.count; ++i, outer.dst += run.dst, outer.src += run.src) {
      prefetcher.prefetch_after(outer);
      tile.dst = first.dst + outer.dst;
      tile.src = first.src + outer.src;
      tiling_.kernel()(tile);
    }
  });
  return true;
}

void Blocks::run_at_rows(const Tile& places) const {
  if (!goes_word_by_word_ || places.rows.count < 16) return tiling_.run_at_rows(places);
  Odometer word(plan_.block.loops, 0);
  for (int64_t left = iterations(plan_.block.loops); left > 0; --left, word.advance()) {
    tiling_.kernel()({places.dst + word.offsets().dst,
                      places.src + word.offsets().src,
                      places.rows,
                      {},
                      places.dst_rows,
                      places.src_rows});
  }
}

void Blocks::run_listed(Offsets outer, int64_t count, const int64_t* indexed,
                        const int64_t* dense) const {
  if (count == 0) return;
  const bool reads = plan_.direction == Direction::Read;
  run_at_rows({plan_.block.dst + outer.dst,
               plan_.block.src + outer.src,
               {count},
               {},
               reads ? dense : indexed,
               reads ? indexed : dense});
}

void Blocks::fill_marked(Entries entries, Offsets outer, const int64_t* dense) const {
  if (!filler_) return;
  int64_t marked[Batch::kEntries];
  int64_t count = 0;
  for (int64_t i = 0; i < entries.count; ++i) {
    marked[count] = dense[i];
    count += entries.offsets[i] == kOutside;
  }
  filler_->tiling.run_at_rows(
      {filler_->nest.dst + outer.dst, filler_->nest.src, {count}, {}, marked});
}

void Blocks::run_with_marks(Entries entries, Offsets outer, Ownership owned, int64_t* dense) const {
  fill_marked(entries, outer, dense);
  int64_t indexed[Batch::kEntries];
  int64_t kept = 0;
  CutBlocks cut(plan_, fill(), owned);
  for (int64_t i = 0; i < entries.count; ++i) {
    const int64_t offset = entries.offsets[i];
    if (offset == kCut) [[unlikely]] {
      run_listed(outer, std::exchange(kept, 0), indexed, dense);
      cut.run(entries.first + i, outer + plan_.oriented(0, dense[i]));
    }
    // Always stored, and kept or not by the count: a branch here would often be mispredicted.
    indexed[kept] = offset;
    dense[kept] = dense[i];
    kept += offset > kCut;
  }
  run_listed(outer, kept, indexed, dense);
}

}  // namespace slicekit::cpu
