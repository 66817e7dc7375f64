#include "cpu/table/batched.hpp"

#include <algorithm>
#include <atomic>

#include "core/text.hpp"
#include "cpu/table/blocks.hpp"
#include "cpu/table/mask_table.hpp"
#include "cpu/table/sharing.hpp"

namespace slicekit::cpu {
namespace {

/// The words of a short table's blocks, as one period that the outer loops repeat.
Pattern pattern_of(const TablePlan& plan, Entries entries) {
  Pattern block;
  block.assign(plan.block.loops, 0);
  Pattern pattern;
  for (int64_t entry = 0; entry < entries.count; ++entry) {
    const Offsets first = plan.oriented(entries.offsets[entry], entry * plan.dense_step());
    for (int i = 0; i < block.count; ++i, ++pattern.count) {
      pattern.dst[pattern.count] = first.dst + block.dst[i];
      pattern.src[pattern.count] = first.src + block.src[i];
    }
  }
  return pattern;
}

/// One run of a plan. Its table is cut into parts: entries, or the chunks of a long mask.
class BatchedRun {
 public:
  BatchedRun(const TablePlan& plan, const TableOptions& options)
      : plan_(plan),
        is_order_free_(options.is_order_free),
        blocks_(plan, options.fill),
        outer_count_(iterations(plan.outer)) {
    if (plan.has_mask()) mask_.emplace(plan);
    draw_if_short();
  }

  bool run() {
    if (is_short_ && short_table_.count == 0) return true;
    if (Deferred<Tiling> tiling; tile_as_pattern(tiling)) {
      tiling->run(plan_.block.dst, plan_.block.src);
    } else {
      parallel(threads(), [this](Share share) { run_share(share); });
    }
    return all_inside_ && !short_table_.has_marks;
  }

  bool run(int64_t begin, int64_t end) {
    run_range(begin, end, {});
    blocks_.tiling().kernel().finish();
    return all_inside_ && !short_table_.has_marks;
  }

  Description describe() const {
    if (Deferred<Tiling> tiling; tile_as_pattern(tiling)) {
      return {joined(tiling->kernel().name, ", with the table as its pattern"),
              threads_for(tiling->cost())};
    }
    if (moves_by_mask()) return {"vector compress", threads()};
    const Tiling& block = blocks_.tiling();
    const bool has_cuts =
        is_short_ &&
        std::ranges::contains(std::span(short_table_.offsets, short_table_.count), kCut);
    return {joined(block.kernel().name, ", at listed offsets",
                   has_cuts ? "; cut windows go run by run" : ""),
            std::max(threads(), threads_for(block.cost()))};
  }

 private:
  /// A table that fits one batch is drawn once, for all threads and outer iterations.
  void draw_if_short() {
    if (mask_) {
      is_short_ = mask_->try_listing_once(short_table_);
    } else {
      is_short_ = plan_.entries <= Batch::kEntries;
      if (is_short_) short_table_.draw(plan_.terms, 0, plan_.entries, {});
    }
  }

  /// A few entries under long outer loops, such as the channels `[2, 1, 0]`, are a periodic
  /// pattern.
  bool tile_as_pattern(Deferred<Tiling>& tiling) const {
    if (outer_count_ < 16 || !is_short_ || short_table_.has_marks || plan_.dense_entries.size() > 1)
      return false;
    const int64_t words = short_table_.count * iterations(plan_.block.loops);
    if (words == 0 || words > Pattern::kCapacity) return false;
    const Pattern pattern = pattern_of(plan_, short_table_.entries());
    Nest nest = plan_.block;
    nest.loops = plan_.outer;
    const Loop& repeat = plan_.outer.back();
    const bool rows_are_close =
        repeat.count >= 16 && std::max(repeat.dst, std::abs(repeat.src)) <= 512;
    return tiling.emplace(nest, TilingOptions{.listed = &pattern}).is_shuffle() || words <= 8 ||
           rows_are_close;
  }

  bool moves_by_mask() const { return mask_ && !is_short_ && mask_->has_vector_kernel(); }

  int64_t part_count() const {
    return is_short_ ? short_table_.count : mask_ ? mask_->chunk_count() : plan_.entries;
  }

  /// Of one outer iteration.
  double cost() const {
    const double mask_bytes = mask_ && !is_short_ ? static_cast<double>(mask_->elements()) : 0;
    if (moves_by_mask())
      return mask_bytes * static_cast<double>(1 + 2 * plan_.block.bytes_written());
    const int64_t known = is_short_ ? short_table_.count : plan_.entries;
    const double entries = known == kUnknown ? mask_bytes / 2 : static_cast<double>(known);
    const double finding = kEntryCost * std::max(plan_.terms.size(), 1);
    return mask_bytes + entries * (finding + blocks_.tiling().cost());
  }

  int threads() const {
    const bool blocks_use_them = threads_for(blocks_.tiling().cost()) > 1 &&
                                 (!is_order_free_ || outer_count_ * part_count() < 16);
    return blocks_use_them ? 1 : table_threads(plan_, cost());
  }

  void run_share(Share share) {
    const int64_t parts = part_count();
    if (outer_count_ >= (is_order_free_ ? 16 : 1) * share.count) {
      const int64_t begin = share.begin(outer_count_);
      const int64_t end = share.end(outer_count_);
      if (!is_short_ || !blocks_.try_repeated(short_table_.entries(), begin, end))
        run_range(begin * parts, end * parts, {});
    } else if (is_order_free_) {
      run_range(share.begin(outer_count_ * parts), share.end(outer_count_ * parts), {});
    } else if (const int64_t groups = outer_count_ * plan_.groups; groups >= share.count) {
      run_range(share.begin(groups) * (parts / plan_.groups),
                share.end(groups) * (parts / plan_.groups), {});
    } else {
      run_range(0, outer_count_ * parts, owned_by(plan_, share));
    }
    blocks_.tiling().kernel().finish();
  }

  /// Runs parts `begin` to `end`, counted through all outer iterations.
  void run_range(int64_t begin, int64_t end, Ownership owned) {
    if (begin == end) return;
    const int64_t parts = part_count();
    Odometer outer(plan_.outer, begin < parts ? 0 : begin / parts);
    const RowPrefetcher prefetcher(plan_, short_table_.entries());
    for (int64_t part = begin < parts ? begin : begin % parts; begin < end; part = 0) {
      const int64_t count = std::min(parts - part, end - begin);
      prefetcher.prefetch_after(outer.offsets());
      run_parts(part, part + count, outer.offsets(), owned);
      begin += count;
      outer.advance();
    }
  }

  void run_parts(int64_t begin, int64_t end, Offsets outer, Ownership owned) {
    if (is_short_ && owned.term < 0)
      return blocks_.run(short_table_.entries(begin, end - begin), outer, owned);
    if (moves_by_mask()) return mask_->move(begin, end, outer);
    Batch batch;
    if (mask_)
      return mask_->list(begin, end, batch, [&] { blocks_.run(batch.entries(), outer, owned); });
    bool all_inside = true;
    for (; begin < end; begin += Batch::kEntries) {
      batch.draw(plan_.terms, begin, std::min(Batch::kEntries, end - begin), owned);
      all_inside &= !batch.has_marks;
      blocks_.run(batch.entries(), outer, owned);
    }
    if (!all_inside) all_inside_ = false;
  }

  const TablePlan& plan_;
  bool is_order_free_;
  Blocks blocks_;
  Deferred<MaskTable> mask_;
  int64_t outer_count_;
  bool is_short_ = false;
  std::atomic<bool> all_inside_ = true;
  Batch short_table_;
};

}  // namespace

bool Batched::run() const { return BatchedRun(plan, options).run(); }
bool Batched::run(int64_t begin, int64_t end) const {
  return BatchedRun(plan, options).run(begin, end);
}
Description Batched::describe() const { return BatchedRun(plan, options).describe(); }

}  // namespace slicekit::cpu
