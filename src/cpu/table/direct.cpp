#include "cpu/table/direct.hpp"

#include <algorithm>
#include <atomic>

#include "cpu/table/batch.hpp"
#include "cpu/table/batched.hpp"
#include "cpu/table/sharing.hpp"
#include "cpu/threads.hpp"
#include "plan/shuffle.hpp"

namespace slicekit::cpu {
namespace {

constexpr int64_t kShortestRow = 8;
constexpr int64_t kMostRows = Batch::kEntries;

/// Planning shuffles takes about as long as moving this many rows word by word.
constexpr int64_t kFewestShuffledRows = 16;

/// The loops that go from row to row through all of `outer`, where `loops` go from entry to entry.
/// `outer` moves by its `side`, or not at all for null.
Loops between_rows(const Loops& outer, int64_t Loop::* side, const Loops& loops,
                   int64_t row_length) {
  Loops rows;
  for (const Loop& loop : outer) append_merged(rows, {loop.count, 0, side ? loop.*side : 0});
  for (int i = 0; i < loops.size() - 1; ++i) append_merged(rows, loops[i]);
  append_merged(rows, {loops.back().count / row_length, 0, loops.back().src * row_length});
  return rows;
}

/// Shorter rows are faster when joined. Apart, they gain most from a row that no walk goes along.
int64_t long_row(const TablePlan& plan) {
  const auto walks_along = [](const Term& term) {
    return term.data == nullptr && term.loops.back().src != 0;
  };
  return std::ranges::any_of(plan.terms, walks_along) ? 128 : 32;
}

}  // namespace

Direct::Direct(const TablePlan& plan, const TableOptions& options)
    : plan_(plan), options_(options) {
  // A few words under outer loops are a pattern.
  if (plan.has_mask() || !plan.block.loops.empty() || plan.dense_entries.empty() ||
      (!plan.outer.empty() && plan.entries <= Pattern::kCapacity))
    return;
  row_length_ = plan.dense_entries.back().count;
  for (const Term& term : plan.terms) row_length_ = std::min(row_length_, term.loops.back().count);
  if (row_length_ < plan.entries && row_length_ < long_row(plan)) join_rows();
  if (row_length_ < std::min(kShortestRow, plan.entries) || !try_sorting_terms()) return;
  first_row_.count = row_length_;
  first_row_.dense_stride = plan.dense_entries.back().src;
  first_row_.word = plan.block.word;
  kernel_ =
      direct_kernel(plan.block, plan.direction, arrays_[0]->dtype, arrays_.size(), first_row_);
  if (!suits()) return;
  if (row_length_ < plan.entries || !plan.outer.empty()) plan_rows();
  if (suits()) choose_threads();
}

/// Rows make one longer row as far as only walks tell them apart.
void Direct::join_rows() {
  int64_t joined = plan_.dense_entries.back().count;
  for (const Term& term : plan_.terms) {
    const int64_t count = term.loops.back().count;
    const bool turns = term.data == nullptr && count == row_length_;
    joined = std::min(joined, turns ? count * term.loops[term.loops.size() - 2].count : count);
  }
  if (joined > row_length_) first_row_.period = std::exchange(row_length_, joined);
}

void Direct::add_row_term(const Term& term) {
  Loops loops = term.loops;
  const Loop last = loops.back();
  first_row_.indexed_step += last.src * term.stride;
  const bool turns = last.count == first_row_.period;
  if (turns) {
    loops.pop_back();
    first_row_.jump += (loops.back().src - last.count * last.src) * term.stride;
  }
  row_terms_.emplace_back(term).loops =
      between_rows(plan_.outer, nullptr, loops, turns ? row_length_ / last.count : row_length_);
}

void Direct::plan_rows() {
  const Term& term = *arrays_[0];
  const Loops rows = between_rows(plan_.outer, nullptr, term.loops, row_length_);
  if (plan_.direction == Direction::Read && arrays_.size() == 1 && rows.size() == 1 &&
      first_row_.period == 0 && rows[0].src == 0 && rows[0].count >= kFewestShuffledRows)
    shuffle_.emplace(first_row_, term);
  // A short table is better drawn once than read again in each outer iteration.
  if (!plan_.outer.empty() && plan_.entries <= Batch::kEntries && !is_shuffled()) kernel_ = nullptr;
  // A row that picks from most lines of its axis does so in an order that nothing can foresee.
  const int64_t each = ceil_div(term.bounds.length * term.stride, row_length_);
  if (arrays_.size() == 1 && each > 0 && each <= 8) first_row_.next_step = each;
}

bool Direct::try_sorting_terms() {
  for (const Term& term : plan_.terms) {
    const int64_t step = term.loops.back().src;
    if (step == 0 || term.data == nullptr) {
      add_row_term(term);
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

Description Direct::describe() const {
  if (is_shuffled()) return {"byte shuffles for each row", threads_};
  return {kernel_ == byte_table_reader() ? "table in registers" : "direct gather", threads_};
}

bool Direct::run() const {
  const int64_t units = iterations(plan_.outer) * plan_.entries / shared_unit_;
  std::atomic<bool> all_inside = true;
  parallel(threads_, [&](Share share) {
    const int64_t end = share.end(units) * shared_unit_;
    int64_t done = share.begin(units) * shared_unit_;
    for (int64_t stop = done; done == stop && done < end; done = run_rows(done, stop))
      stop = std::min(end, (done / row_length_ + kMostRows) * row_length_);
    if (done < end && !Batched{plan_, options_}.run(done, end)) all_inside = false;
  });
  return all_inside;
}

/// The entries are counted through all outer iterations, and lie in at most `kMostRows` rows.
/// Returns where it stopped.
int64_t Direct::run_rows(int64_t begin, int64_t end) const {
  const bool reads = plan_.direction == Direction::Read;
  const int64_t first = begin / row_length_;
  const int64_t rows = ceil_div(end, row_length_) - first;
  const auto list = [&](int64_t Loop::* side, const Loops& loops, int64_t* offsets) {
    list_steps(between_rows(plan_.outer, side, loops, row_length_), first, rows, offsets);
  };
  int64_t indexed[kMostRows];
  int64_t dense[kMostRows];
  int64_t values[DirectRun::kMostArrays][kMostRows];
  list(reads ? &Loop::src : &Loop::dst, {{plan_.entries, 0, 0}}, indexed);
  if (!row_terms_.empty()) {
    bool expects_plain_values = true;
    if (!draw_offsets(row_terms_, first, rows, {}, expects_plain_values, dense)) return begin;
    std::transform(indexed, indexed + rows, dense, indexed, std::plus());
  }
  list(reads ? &Loop::dst : &Loop::src, plan_.dense_entries, dense);
  for (int k = 0; k < arrays_.size(); ++k) list(nullptr, arrays_[k]->loops, values[k]);

  byte* const dst = plan_.block.dst;
  byte* const src = const_cast<byte*>(plan_.block.src);
  DirectRun run = first_row_;
  for (int64_t row = 0, passed = first * row_length_; row < rows; ++row, passed += row_length_) {
    run.indexed = (reads ? src : dst) + indexed[row];
    run.next = (reads ? src : dst) + indexed[std::min(row + 1, rows - 1)];
    run.dense = (reads ? dst : src) + dense[row];
    for (int k = 0; k < arrays_.size(); ++k)
      run.arrays[k].values = arrays_[k]->data + values[k][row];
    const int64_t stop = std::min(end - passed, row_length_);
    const int64_t done = run_row(run, std::max<int64_t>(begin - passed, 0), stop);
    if (done < stop) return passed + done;
  }
  return end;
}

/// The same within one row.
int64_t Direct::run_row(const DirectRun& row, int64_t begin, int64_t end) const {
  if (begin == 0 && end == row_length_) {
    if (!is_shuffled()) return kernel_(row);
    shuffle_->run(row);
    begin = shuffle_->entries();
  }
  DirectRun rest = row;
  rest.indexed += begin * rest.indexed_step;
  if (rest.period > 0) {
    rest.indexed += begin / rest.period * rest.jump;
    rest.phase = begin % rest.period;
  }
  rest.dense += begin * rest.dense_stride;
  for (int k = 0; k < arrays_.size(); ++k)
    rest.arrays[k].values += begin * arrays_[k]->dtype.size();
  rest.count = end - begin;
  return begin + kernel_(rest);
}

}  // namespace slicekit::cpu
