#include "cpu/table/direct.hpp"

#include <algorithm>
#include <atomic>

#include "cpu/table/batch.hpp"
#include "cpu/table/batched.hpp"
#include "cpu/table/sharing.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu {
namespace {

constexpr int64_t kShortestRow = 8;

/// The loops that go from row to row, where `loops` go from entry to entry.
Loops between_rows(Loops loops, int64_t row_length) {
  Loop& last = loops.back();
  last = {last.count / row_length, 0, last.src * row_length};
  if (last.count == 1) loops.pop_back();
  return loops;
}

}  // namespace

Direct::Direct(const TablePlan& plan, const TableOptions& options)
    : plan_(plan), options_(options) {
  // A short table is better drawn once than read again in each outer iteration.
  if (plan.has_mask() || !plan.block.loops.empty() || plan.dense_entries.empty() ||
      (!plan.outer.empty() && plan.entries <= Batch::kEntries))
    return;
  row_length_ = plan.dense_entries.back().count;
  for (const Term& term : plan.terms) row_length_ = std::min(row_length_, term.loops.back().count);
  if (row_length_ < std::min(kShortestRow, plan.entries) || !try_sorting_terms()) return;
  first_row_.dense_stride = plan.dense_entries.back().src;
  first_row_.word = plan.block.word;
  kernel_ =
      direct_kernel(plan.block, plan.direction, arrays_[0]->dtype, arrays_.size(), first_row_);
  if (suits()) choose_threads();
}

bool Direct::try_sorting_terms() {
  for (const Term& term : plan_.terms) {
    const int64_t step = term.loops.back().src;
    if (step == 0 || term.data == nullptr) {
      first_row_.indexed_step += step * term.stride;
      if (row_length_ < plan_.entries || step == 0)
        row_terms_.emplace_back(term).loops = between_rows(term.loops, row_length_);
      continue;
    }
    if (!term.is_array() || step != term.dtype.size() || term.bounds.last_start() < 0 ||
        arrays_.size() == DirectRun::kMostArrays ||
        (!arrays_.empty() && term.dtype != arrays_[0]->dtype))
      return false;
    first_row_.arrays[arrays_.size()] = {term.data, term.bounds.last_start(), term.stride};
    arrays_.push_back(&term);
  }
  return !arrays_.empty();
}

void Direct::choose_threads() {
  const double each = kEntryCost + static_cast<double>(plan_.block.word);
  const int threads = table_threads(plan_, static_cast<double>(plan_.entries) * each);
  if (options_.is_order_free) {
    threads_ = threads;
  } else if (iterations(plan_.outer) * plan_.groups >= threads) {
    threads_ = threads;
    shared_unit_ = plan_.entries / plan_.groups;
  } else if (threads >= (plan_.block.word < 32 ? 4 : 2)) {
    // Owners each read the whole table, so it takes several to beat one thread on small words.
    kernel_ = nullptr;
  }
}

bool Direct::run() const {
  const int64_t units = iterations(plan_.outer) * plan_.entries / shared_unit_;
  std::atomic<bool> all_inside = true;
  parallel(threads_, [&](Share share) {
    const int64_t end = share.end(units) * shared_unit_;
    const int64_t done = run_range(share.begin(units) * shared_unit_, end);
    if (done < end && !Batched{plan_, options_}.run(done, end)) all_inside = false;
  });
  return all_inside;
}

/// The entries are counted through all outer iterations. Returns where it stopped.
int64_t Direct::run_range(int64_t begin, int64_t end) const {
  const int64_t entries = plan_.entries;
  int64_t passed = begin < entries ? 0 : begin / entries * entries;
  for (Odometer outer(plan_.outer, passed == 0 ? 0 : passed / entries); passed < end;
       outer.advance(), passed += entries) {
    const int64_t stop = std::min(end - passed, entries);
    const int64_t done = run_rows(std::max<int64_t>(begin - passed, 0), stop, outer.offsets());
    if (done < stop) return passed + done;
  }
  return end;
}

/// The same within one outer iteration.
int64_t Direct::run_rows(int64_t begin, int64_t end, Offsets outer) const {
  const bool reads = plan_.direction == Direction::Read;
  byte* dst = plan_.block.dst + outer.dst;
  byte* src = const_cast<byte*>(plan_.block.src) + outer.src;
  bool expects_plain_values = true;
  while (begin < end) {
    const int64_t first_row = begin / row_length_;
    const int64_t rows = std::min(ceil_div(end, row_length_) - first_row, Batch::kEntries);
    int64_t indexed[Batch::kEntries];
    if (row_terms_.empty()) {
      std::fill_n(indexed, rows, 0);
    } else if (!draw_offsets(row_terms_, first_row, rows, {}, expects_plain_values, indexed)) {
      return begin;
    }
    int64_t dense[Batch::kEntries];
    list_steps(between_rows(plan_.dense_entries, row_length_), first_row, rows, dense);
    int64_t values[DirectRun::kMostArrays][Batch::kEntries];
    for (int k = 0; k < arrays_.size(); ++k)
      list_steps(between_rows(arrays_[k]->loops, row_length_), first_row, rows, values[k]);

    DirectRun run = first_row_;
    for (int64_t row = 0, skipped = begin - first_row * row_length_; row < rows;
         ++row, skipped = 0) {
      run.indexed = (reads ? src : dst) + indexed[row] + skipped * run.indexed_step;
      run.dense = (reads ? dst : src) + dense[row] + skipped * run.dense_stride;
      for (int k = 0; k < arrays_.size(); ++k)
        run.arrays[k].values =
            arrays_[k]->data + values[k][row] + skipped * arrays_[k]->dtype.size();
      run.count = std::min(row_length_ - skipped, end - begin);
      const int64_t done = kernel_(run);
      begin += done;
      if (done < run.count) return begin;
    }
  }
  return end;
}

}  // namespace slicekit::cpu
