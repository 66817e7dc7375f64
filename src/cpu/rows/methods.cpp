#include "cpu/rows/methods.hpp"

#include <algorithm>
#include <atomic>
#include <ranges>

#include "core/text.hpp"
#include "cpu/backend.hpp"
#include "cpu/rows/held_totals.hpp"
#include "cpu/rows/masked_copy.hpp"
#include "cpu/rows/order.hpp"
#include "cpu/rows/whole_runs.hpp"
#include "cpu/table/sharing.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu::rows {
namespace {

/// Threads that finish early take more chunks, which evens out the runs of a graph's hubs.
constexpr int64_t kChunksPerThread = 8;

/// The totals that one thread holds for runs stay in the first cache.
constexpr int64_t kHeldBytes = 16 * KiB;

enum class Method : std::uint8_t {
  WholeRuns,  ///< The targets ascend, and only their runs are listed.
  Runs,       ///< Each target's entries are together already. Threads split the entries.
  Sorted,     ///< They are brought together first.
  Owners,     ///< Each thread reads all entries, and applies those of its own targets.
  Numbered,   ///< The same, into totals for all of those targets.
};

constexpr const char* kMethodNames[] = {"whole runs", "runs of one target", "sorted by target",
                                        "targets in any order", "totals for each target"};

/// One run of a plan. A task is one share of the entries, in one panel.
class RowRun {
 public:
  explicit RowRun(const RowPlan& plan)
      : plan_(plan),
        carrier_(totals_for(plan)),
        kernels_(plan, plan.row, carrier_),
        panels_(iterations(plan.outer)),
        elements_(iterations(plan.row)),
        threads_(threads_for(cost())) {
    if (plan.last_piece > 0) {
      RowLoops row = plan.row;
      row[0].count = plan.last_piece;
      last_kernels_.emplace(plan, row, carrier_);
    }
    choose_method();
  }

  Description describe() const {
    return {joined(kernels_.combiner.kernel_name(has_runs()), ", ",
                   kMethodNames[static_cast<int>(method_)]),
            threads_};
  }

  bool run() {
    if (method_ == Method::Sorted) all_inside_ = sorted_.emplace(plan_).all_inside;
    if (method_ == Method::WholeRuns) {
      run_chunks();
      // Only a blank target can be begun again. The positions for any other have been looked at.
      if (all_inside_ || !plan_.transfer.is_blank) return all_inside_;
      method_ = Method::Runs;
      all_inside_ = true;
    }
    has_runs() ? run_chunks() : plan_.pieces_overlap ? run_entry_by_entry() : run_owners();
    return all_inside_;
  }

 private:
  const Side& target() const { return plan_.sides[kTarget]; }

  bool has_runs() const { return method_ != Method::Owners && method_ != Method::Numbered; }

  double cost() const {
    const int64_t bytes = elements_ * (target().dtype.size() + plan_.sides[kSource].dtype.size());
    return static_cast<double>(panels_) * static_cast<double>(plan_.entries) *
           (kEntryCost + static_cast<double>(bytes));
  }

  void choose_method() {
    if (plan_.rows_overlap) {
      method_ = Method::Owners;
      threads_ = static_cast<int>(std::min<int64_t>(threads_, plan_.pieces_overlap ? 1 : panels_));
      return;
    }
    const bool may_take_runs = WholeRuns::suits(plan_, kernels_.combiner);
    const bool may_paint_gaps = plan_.transfer.is_blank && (threads_ > 1 || may_take_runs) &&
                                panels_ == 1 && target().mask.data == nullptr &&
                                plan_.row.size() == 1 &&
                                plan_.row[0].steps[kTarget] == target().dtype.size();
    const bool order_matters = !plan_.is_unique && (carrier_ || threads_ > 1 || may_take_runs);
    const bool ascend = (order_matters || may_paint_gaps) && targets_ascend(plan_);
    paints_gaps_ = may_paint_gaps && ascend;
    if (may_take_runs && ascend && (plan_.transfer.is_blank || has_plain_positions(plan_)))
      method_ = Method::WholeRuns;
    if (plan_.is_unique || ascend) return;
    method_ = !carrier_ ? Method::Owners : sorting_pays() ? Method::Sorted : Method::Numbered;
    // Owners each draw the whole table, which takes longer than a few elements do. Of rows that lie
    // one after another, the hardware fetches the neighbours too.
    const Side& source = plan_.sides[kSource];
    const int64_t shortest = source.terms.empty() && threads_ < 4 ? 2 * kCacheLine : 8;
    if (method_ != Method::Sorted && elements_ * source.dtype.size() < shortest)
      threads_ = static_cast<int>(std::min<int64_t>(threads_, panels_));
  }

  /// A sorted list serves every panel, and keeps the totals in the cache. But making it takes about
  /// as long as adding a row of 128 elements does, and it outweighs rows of a few.
  bool sorting_pays() const {
    if (panels_ * elements_ < 16 || plan_.entries > SortedRows::kMostEntries ||
        lists_too_many_elements())
      return false;
    if (elements_ >= 128 || panels_ > 1) return true;
    double targets = 1;
    for (const Term& term : target().terms) targets *= static_cast<double>(term.bounds.length);
    return std::min(targets, static_cast<double>(plan_.entries)) *
               static_cast<double>(kernels_.totals->row_bytes()) >
           8 * MiB;
  }

  /// Each element of a window is an entry, so windows that overlap could make the list far larger
  /// than the totals that it spares.
  bool lists_too_many_elements() const {
    const auto has_spread = [](const Side& side) {
      return std::ranges::any_of(side.terms, [](const Term& term) { return term.spread.size > 0; });
    };
    if (plan_.window_elements == 1 && std::ranges::none_of(plan_.sides, has_spread)) return false;
    const int64_t bytes = plan_.entries * SortedRows::kBytesForEntry;
    return bytes > MiB && bytes > count_targets(plan_) * kernels_.totals->row_bytes();
  }

  Panel panel(int64_t number) const {
    const bool is_last = last_kernels_ && (number + 1) % plan_.outer.back().count == 0;
    Panel panel{{}, is_last ? *last_kernels_ : kernels_};
    for (int role = 0; role < kRoles; ++role) panel.bases[role] = plan_.sides[role].data;
    for (const RowLoop& loop : std::views::reverse(plan_.outer)) {
      for (int role = 0; role < kRoles; ++role)
        panel.bases[role] += number % loop.count * loop.steps[role];
      number /= loop.count;
    }
    return panel;
  }

  /// Calls `work(worker, panel, share)` for each task. Each worker has `extra` bytes of memory.
  template <class Work>
  void for_each_task(int64_t shares, int64_t extra, const Work& work) {
    with_workers(panels_ * shares, extra, [&](Worker& worker, int64_t task) {
      work(worker, panel(task / shares), task % shares);
    });
  }

  template <class Work>
  void with_workers(int64_t tasks, int64_t extra, const Work& work) {
    int64_t widest = sizeof(Complex<double>);
    for (const Side& side : plan_.sides) widest = std::max(widest, side.dtype.size());
    // The odd lines keep the buffers from sharing the cache's sets.
    const int64_t piece = std::min(plan_.entries * elements_, std::max(elements_, kPieceElements));
    const int64_t buffer = round_up(piece * widest, kCacheLine) + 5 * kCacheLine;
    const int64_t each = int64_t{Buffers().size()} * buffer + round_up(extra, kCacheLine);
    const auto threads = static_cast<int>(std::min<int64_t>(threads_, tasks));
    Scratch<byte> memory(threads * each);
    if (plan_.transfer.is_blank && !paints_gaps_ && !fills_target())
      Cpu().paint(*plan_.transfer.operands[kTarget].array, nullptr);

    const int64_t at_once = ceil_div(tasks, 4 * kChunksPerThread * threads);
    std::atomic<int64_t> next = 0;
    parallel(threads, [&](Share share) {
      Worker worker(plan_, sorted_ ? &*sorted_ : nullptr, memory.data() + share.index * each);
      for (byte*& start : worker.buffers)
        start = std::exchange(worker.memory, worker.memory + buffer);
      for (int64_t first = 0; (first = next.fetch_add(at_once)) < tasks;) {
        for (int64_t task = first; task < std::min(first + at_once, tasks); ++task)
          work(worker, task);
      }
      finish_streaming();
      if (!worker.drawer.all_inside()) all_inside_ = false;
    });
  }

  /// True if totals will be written over every element.
  bool fills_target() const {
    if (!sorted_ || last_kernels_) return false;
    return sorted_->numbering.count() * panels_ * (elements_ / plan_.summed) ==
           plan_.transfer.operands[kTarget].array->size();
  }

  void run_chunks() {
    Drawer drawer(plan_, sorted_ ? &*sorted_ : nullptr);
    const int64_t entries = sorted_ ? std::ssize(sorted_->order) : plan_.entries;
    const std::vector<int64_t> starts = chunks_of_runs(
        drawer, entries, threads_ == 1 ? 1 : ceil_div(kChunksPerThread * threads_, panels_));
    const std::vector<byte*> gaps = paints_gaps_ ? edges_of(drawer, starts) : std::vector<byte*>();
    const int64_t row_bytes = carrier_ ? kernels_.totals->row_bytes() : 0;
    const int64_t held =
        carrier_ ? std::clamp<int64_t>(kHeldBytes / row_bytes, 1, Batch::kEntries) : 0;
    for_each_task(
        std::ssize(starts) - 1, held * row_bytes,
        [&](Worker& worker, const Panel& panel, int64_t chunk) {
          Painter painter = paints_gaps_ ? Painter(gaps[chunk], gaps[chunk + 1]) : Painter();
          if (method_ == Method::WholeRuns) {
            WholeRuns runs(plan_, panel, worker, held, painter);
            if (!runs.run(starts[chunk], starts[chunk + 1])) all_inside_ = false;
          } else if (carrier_) {
            RunTotals totals(panel, worker.buffers, worker.memory, held, painter);
            worker.drawer.for_each_batch(starts[chunk], starts[chunk + 1], {},
                                         [&](const RowBatch& batch) { totals.add(batch); });
            totals.flush();
          } else {
            worker.drawer.for_each_batch(
                starts[chunk], starts[chunk + 1], {}, [&](const RowBatch& batch) {
                  painter.paint_to(panel.bases[kTarget] + batch.offsets[kTarget][batch.count - 1] +
                                   panel.kernels.combiner.target_row_bytes());
                  panel.kernels.combiner.run(panel.bases, batch, worker.buffers);
                });
          }
          painter.finish();
        });
  }

  /// Where each chunk's part of the target starts, and where the last ends.
  std::vector<byte*> edges_of(Drawer& drawer, std::span<const int64_t> starts) const {
    const Array& whole = *plan_.transfer.operands[kTarget].array;
    std::vector<byte*> edges{whole.bytes()};
    for (const int64_t start : starts.subspan(1, starts.size() - 2)) {
      const int64_t offset = drawer.targets(start, 1)[0];
      edges.push_back(offset > kCut ? std::max(target().data + offset, edges.back())
                                    : edges.back());
    }
    edges.push_back(whole.bytes() + whole.size_in_bytes());
    return edges;
  }

  void run_entry_by_entry() {
    with_workers(1, 0, [&](Worker& worker, int64_t /*task*/) {
      worker.drawer.for_each_batch(0, plan_.entries, {}, [&](const RowBatch& batch) {
        for (int64_t i = 0; i < batch.count * panels_; ++i) {
          const Panel piece = panel(i % panels_);
          piece.kernels.combiner.run(piece.bases, batch.some(i / panels_, 1), worker.buffers);
        }
      });
    });
  }

  void run_owners() {
    std::vector<NumberedTotals> totals;
    if (carrier_) {
      // Threads must not fail, and must not take the same totals for two panels at once.
      totals.emplace_back(plan_, kernels_.totals->row_bytes());
      if (!totals[0].has_room_for_all() || panels_ > 1) threads_ = 1;
    }
    const bool shares_panels = !plan_.rows_overlap && panels_ < 2 * int64_t{threads_};
    const std::vector<Owned> owners = owners_of(plan_, shares_panels ? threads_ : 1);
    while (carrier_ && totals.size() < owners.size())
      totals.emplace_back(plan_, kernels_.totals->row_bytes());
    for_each_task(std::ssize(owners), 0, [&](Worker& worker, const Panel& panel, int64_t owner) {
      worker.drawer.for_each_batch(0, plan_.entries, owners[owner], [&](RowBatch batch) {
        batch.has_runs = false;
        carrier_ ? totals[owner].add(panel, batch, worker.buffers)
                 : panel.kernels.combiner.run(panel.bases, batch, worker.buffers);
      });
      if (carrier_) totals[owner].flush(panel, worker.buffers);
    });
  }

  const RowPlan& plan_;
  std::optional<Carrier> carrier_;
  RowKernels kernels_;
  Deferred<RowKernels> last_kernels_;
  int64_t panels_;
  int64_t elements_;
  int threads_;
  Method method_ = Method::Runs;
  bool paints_gaps_ = false;
  Deferred<SortedRows> sorted_;
  std::atomic<bool> all_inside_ = true;
};

}  // namespace

bool run(const RowPlan& plan) {
  if (const MaskedCopy copy(plan); copy.suits()) return copy.run();
  return RowRun(plan).run();
}

Description describe(const RowPlan& plan) {
  if (const MaskedCopy copy(plan); copy.suits()) return copy.describe();
  return RowRun(plan).describe();
}

}  // namespace slicekit::cpu::rows
