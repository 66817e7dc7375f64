#include "cpu/table.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "core/text.hpp"
#include "cpu/blocks.hpp"
#include "cpu/masks.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu {
namespace {

/// Finding an entry takes as long as a plain copy takes to read and write this much.
constexpr double kEntryCost = 48;

/// Below this share of true elements, listing them beats reading the words between them.
constexpr int64_t kSparseOneIn = 24;

/// The vector kernel for a mask whose words and values are all contiguous, or null.
MaskKernel vector_mask_kernel(const TablePlan& plan) {
  const Nest& block = plan.block;
  if (!plan.has_mask() || !block.operation.is_move() || !block.loops.empty()) return nullptr;
  const Loops& loops = plan.mask.loops;
  if (loops.empty() || loops.back().dst != block.word || loops.back().count < 32) return nullptr;
  if (plan.entries != kUnknown && plan.entries * kSparseOneIn * block.word < iterations(loops) * 4)
    return nullptr;
  const int64_t dense = plan.dense_entries.empty() ? 0 : plan.dense_entries[0].src;
  if (plan.direction == Direction::Write && dense == 0)
    return mask_kernel(MaskMove::Fill, block.word);
  if (dense != block.word) return nullptr;
  return mask_kernel(plan.direction == Direction::Read ? MaskMove::Compress : MaskMove::Expand,
                     block.word);
}

/// One run of a plan. Its table is cut into parts: entries, or the chunks of a mask.
class TableRun {
 public:
  TableRun(const TablePlan& plan, const TableOptions& options)
      : plan_(plan),
        is_order_free_(options.is_order_free),
        blocks_(plan, options.fill),
        mask_kernel_(vector_mask_kernel(plan)),
        mask_size_(plan.has_mask() ? iterations(plan.mask.loops) : 0),
        chunks_(mask_size_),
        outer_count_(iterations(plan.outer)) {
    draw_if_short();
  }

  bool run() {
    if (std::optional<Sweep> sweep; sweep_with_pattern(sweep)) {
      sweep->run(plan_.block.dst, plan_.block.src);
    } else {
      parallel(threads(), [this](Share share) { run_share(share); });
    }
    return all_inside_ && !short_table_.has_marks;
  }

  Description describe() const {
    if (std::optional<Sweep> sweep; sweep_with_pattern(sweep)) {
      return {concat(sweep->kernel().name, ", with the table as its pattern"),
              threads_for(sweep->cost())};
    }
    if (mask_kernel_ != nullptr) return {"vector compress", threads()};
    return {concat(blocks_.sweep().kernel().name, ", at listed offsets"),
            std::max(threads(), threads_for(blocks_.sweep().cost()))};
  }

 private:
  /// A table that fits one batch is drawn once, for all threads and outer iterations.
  void draw_if_short() {
    if (plan_.has_mask()) {
      is_short_ = mask_size_ <= kLongestListed && (mask_kernel_ == nullptr || mask_size_ < 64);
      if (is_short_) list_mask(0, chunks_.count(), short_table_, [] {});
    } else {
      is_short_ = plan_.entries <= Batch::kEntries;
      if (is_short_) short_table_.draw(plan_, 0, plan_.entries, {});
    }
  }

  /// A few entries under long outer loops, such as the channels `[2, 1, 0]`, are a periodic
  /// pattern.
  bool sweep_with_pattern(std::optional<Sweep>& sweep) const {
    if (!is_short_ || short_table_.has_marks || outer_count_ < 64 || plan_.dense_entries.size() > 1)
      return false;
    const int64_t words = short_table_.count * iterations(plan_.block.loops);
    if (words == 0 || words > Pattern::kCapacity) return false;
    Pattern block;
    block.assign(plan_.block.loops, 0);
    Pattern pattern;
    for (int64_t entry = 0; entry < short_table_.count; ++entry) {
      const Offsets first = plan_.oriented(short_table_.offsets[entry], entry * dense_step());
      for (int i = 0; i < block.count; ++i, ++pattern.count) {
        pattern.dst[pattern.count] = first.dst + block.dst[i];
        pattern.src[pattern.count] = first.src + block.src[i];
      }
    }
    Nest nest = plan_.block;
    nest.loops = plan_.outer;
    sweep.emplace(nest, SweepOptions{.listed = &pattern});
    return sweep->is_shuffle() || words <= 8;
  }

  int64_t dense_step() const {
    return plan_.dense_entries.empty() ? 0 : plan_.dense_entries[0].src;
  }

  int64_t part_count() const {
    return is_short_ ? short_table_.count : plan_.has_mask() ? chunks_.count() : plan_.entries;
  }

  int threads() const {
    const double block_cost = blocks_.sweep().cost();
    if (threads_for(block_cost) > 1 && (!is_order_free_ || outer_count_ * part_count() < 16))
      return 1;  // Each block gets them.
    const auto entries =
        static_cast<double>(plan_.entries == kUnknown ? mask_size_ / 2 : plan_.entries);
    const double table_cost =
        mask_kernel_ ? static_cast<double>(mask_size_ * (1 + 2 * plan_.block.word))
                     : static_cast<double>(mask_size_) + entries * (kEntryCost + block_cost);
    const int threads = threads_for(table_cost * static_cast<double>(outer_count_));
    if (threads == 1 || is_order_free_ || outer_count_ >= threads || pays_to_share_out_targets())
      return threads;
    return static_cast<int>(outer_count_);
  }

  /// Every thread then reads the whole table, which costs more than updating small, cached words.
  bool pays_to_share_out_targets() const {
    double target_bytes = 0;
    for (const Term& term : plan_.terms) {
      target_bytes =
          std::max(target_bytes, static_cast<double>(term.bounds.length * std::abs(term.stride)));
    }
    return plan_.block.bytes_written() >= 32 || target_bytes >= 2 * MiB;
  }

  /// Each thread owns a range of one indexed axis and applies the entries that fall in it, in
  /// order. So no two write one place, and the result has the same bits for any number of threads.
  Ownership ownership(Share share) const {
    const auto room = [](const Term& term) { return term.bounds.length / term.bounds.size; };
    const auto spread = [&](const Term& term) {
      // An axis that a term barely moves along would leave threads idle.
      const bool moves = std::ranges::any_of(term.loops, [](Loop loop) { return loop.src != 0; });
      return moves ? room(term) : 0;
    };
    const Term* widest = std::ranges::max_element(plan_.terms, {}, spread);
    return {static_cast<int>(widest - plan_.terms.begin()), share.begin(widest->bounds.length),
            share.end(widest->bounds.length)};
  }

  void run_share(Share share) {
    const int64_t parts = part_count();
    if (is_order_free_) {
      run_range(share.begin(outer_count_ * parts), share.end(outer_count_ * parts), {});
    } else if (outer_count_ >= share.count) {
      run_range(share.begin(outer_count_) * parts, share.end(outer_count_) * parts, {});
    } else {
      run_range(0, outer_count_ * parts, ownership(share));
    }
    if (blocks_.sweep().kernel().streaming) finish_streaming();
  }

  /// Runs parts `begin` to `end`, counted through all outer iterations.
  void run_range(int64_t begin, int64_t end, Ownership owned) {
    if (begin == end) return;
    const int64_t parts = part_count();
    Odometer outer(plan_.outer, begin < parts ? 0 : begin / parts);
    for (int64_t part = begin < parts ? begin : begin % parts; begin < end;
         part = 0, outer.advance()) {
      const int64_t count = std::min(parts - part, end - begin);
      if (is_short_ && owned.term < 0) {
        blocks_.run(short_table_.entries(part, count), outer.offsets(), owned);
      } else if (!plan_.has_mask()) {
        run_entries(part, part + count, outer.offsets(), owned);
      } else if (mask_kernel_ != nullptr) {
        run_mask_kernel(part, part + count, outer.offsets());
      } else {
        Batch batch;
        list_mask(part, part + count, batch,
                  [&] { blocks_.run(batch.entries(), outer.offsets(), owned); });
      }
      begin += count;
    }
  }

  void run_entries(int64_t begin, int64_t end, Offsets outer, Ownership owned) {
    Batch batch;
    bool all_inside = true;
    for (; begin < end; begin += Batch::kEntries) {
      batch.draw(plan_, begin, std::min(Batch::kEntries, end - begin), owned);
      all_inside &= !batch.has_marks;
      blocks_.run(batch.entries(), outer, owned);
    }
    if (!all_inside) all_inside_ = false;
  }

  /// The entries before `chunk`. A mask that was not counted may have any number.
  int64_t entries_before(int64_t chunk) const {
    return plan_.entries == kUnknown ? chunks_.first(chunk)
                                     : true_before(*plan_.mask.totals, chunk);
  }

  /// Lists the entries in chunks `begin` to `end`, and calls `flush` whenever the batch is full and
  /// at the end.
  template <class Flush>
  void list_mask(int64_t begin, int64_t end, Batch& batch, const Flush& flush) const {
    batch.first = entries_before(begin);
    const int64_t stop = entries_before(end);
    for_each_mask_piece(plan_.mask.data, plan_.mask.loops, chunks_.first(begin), chunks_.first(end),
                        kLongestListed, [&](const byte* piece, int64_t offset, Loop run) {
                          if (batch.count > Batch::kEntries && !is_short_) {
                            flush();
                            batch.first += std::exchange(batch.count, 0);
                          }
                          batch.count += list_true(piece, run.count, offset, run.dst,
                                                   batch.offsets + batch.count);
                          batch.count = std::min(batch.count, stop - batch.first);
                        });
    if (batch.count > 0) flush();
  }

  void run_mask_kernel(int64_t begin, int64_t end, Offsets outer) const {
    int64_t entry = entries_before(begin);
    const int64_t stop = entries_before(end);
    for_each_mask_piece(plan_.mask.data, plan_.mask.loops, chunks_.first(begin), chunks_.first(end),
                        mask_size_, [&](const byte* piece, int64_t offset, Loop run) {
                          const Offsets first = plan_.oriented(offset, entry * dense_step());
                          entry += mask_kernel_(plan_.block.dst + outer.dst + first.dst,
                                                plan_.block.src + outer.src + first.src, piece,
                                                run.count, stop - entry);
                        });
  }

  const TablePlan& plan_;
  bool is_order_free_;
  Blocks blocks_;
  MaskKernel mask_kernel_;
  int64_t mask_size_;
  MaskChunks chunks_;
  int64_t outer_count_;
  bool is_short_ = false;
  std::atomic<bool> all_inside_ = true;
  Batch short_table_;
};

}  // namespace

bool run(const TablePlan& plan, const TableOptions& options) {
  return TableRun(plan, options).run();
}

Description describe(const TablePlan& plan) {
  return TableRun(plan, {.is_order_free = true}).describe();
}

Description describe(const Nest& nest) {
  const Sweep sweep(nest);
  return {sweep.kernel().name, threads_for(sweep.cost())};
}

}  // namespace slicekit::cpu
