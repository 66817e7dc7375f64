#include "cpu/wide/reduce.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>

#include "cpu/table/indices.hpp"
#include "cpu/wide/numbering.hpp"
#include "cpu/wide/row_kernels.hpp"
#include "cpu/wide/rows.hpp"

namespace slicekit::cpu::wide {
namespace {

/// A position that selects fewer elements is never listed, because its offsets would outweigh them.
constexpr int64_t kFewestListedElements = 16;

/// The totals of one group of targets stay in the second cache.
constexpr int64_t kGroupBytes = 256 * KiB;

/// Short rows are combined as they are drawn, into totals for all the targets. Memory is taken only
/// in the first outer iteration, before anything is written.
bool reduce_as_drawn(const TablePlan& plan, const Rows& rows, const RowKernels& kernels) {
  Numbering targets(plan, rows.count());
  Scratch<byte> staging(kernels.staging_bytes());
  Scratch<double> memory;  // Words are copied faster than bytes when it grows.
  const auto totals = [&] { return reinterpret_cast<byte*>(memory.data()); };
  const int64_t size = kernels.row_bytes();
  memory.resize(ceil_div(targets.most_in_table() * size, sizeof(double)));
  bool all_inside = true;
  Odometer outer(plan.outer, 0);
  for (int64_t left = iterations(plan.outer); left > 0; --left, outer.advance()) {
    int64_t widened = 0;
    all_inside &= rows.for_each_batch([&](RowBatch batch) {
      int64_t places[Rows::kLongestBatch];
      targets.look_up(batch.dst, batch.count, size, places);
      const int64_t words = ceil_div(targets.count() * size, sizeof(double));
      if (words > std::ssize(memory)) memory.resize(2 * words);
      kernels.widen(outer.offsets(), targets.offsets().subspan(widened), totals() + widened * size,
                    staging.data());
      widened = targets.count();
      kernels.combine(outer.offsets(), batch, places, totals());
    });
    kernels.narrow(outer.offsets(), targets.offsets(), totals(), staging.data());
  }
  return all_inside;
}

/// Long rows are first listed by groups of targets, in the index's order within each. A thread then
/// takes one group at a time, so that the value and the targets are each passed over once.
class Groups {
 public:
  Groups(const TablePlan& plan, const Rows& rows, const RowKernels& kernels)
      : plan_(plan), kernels_(kernels), targets_(plan, rows.count()) {
    Scratch<int64_t> numbers(rows.count());
    Scratch<int64_t> sources(rows.count());
    int64_t count = 0;
    all_inside_ = rows.for_each_batch([&](RowBatch batch) {
      targets_.look_up(batch.dst, batch.count, 1, &numbers[count]);
      for (int64_t i = 0; i < batch.count; ++i) sources[count + i] = batch.src_of(i);
      count += batch.count;
    });
    const auto selected = static_cast<double>(count) * static_cast<double>(iterations(plan.outer));
    threads_ = threads_for(selected * static_cast<double>(kernels.row_bytes()));
    const int64_t least_groups = ceil_div(threads_ == 1 ? 1 : 8 * threads_, iterations(plan.outer));
    const int64_t most =
        std::min(kGroupBytes / kernels.row_bytes(), 2 * targets_.count() / least_groups);
    shift_ = std::bit_width<std::uint64_t>(most | 1) - 1;
    list(std::span(numbers).first(count), sources);
  }

  bool run() const {
    const int64_t totals_bytes = round_up(kernels_.row_bytes() << shift_, kCacheLine);
    const int64_t each = totals_bytes + kernels_.staging_bytes();
    const int64_t tasks = iterations(plan_.outer) * group_count();
    const auto threads = static_cast<int>(std::min<int64_t>(threads_, tasks));
    Scratch<byte> buffers(threads * each);
    std::atomic<int64_t> next = 0;
    parallel(threads, [&](Share share) {
      byte* totals = buffers.data() + share.index * each;
      for (int64_t task = next++; task < tasks; task = next++) {
        run_group(Odometer(plan_.outer, task / group_count()).offsets(), task % group_count(),
                  totals, totals + totals_bytes);
      }
    });
    return all_inside_;
  }

 private:
  int64_t group_count() const { return ceil_div(targets_.count(), int64_t{1} << shift_); }

  /// A counting sort by group.
  void list(std::span<const int64_t> numbers, std::span<const int64_t> sources) {
    starts_.assign(group_count() + 2, 0);
    for (const int64_t number : numbers) ++starts_[(number >> shift_) + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    places_.resize(numbers.size());
    sources_.resize(numbers.size());
    const int64_t within = (int64_t{1} << shift_) - 1;
    for (size_t i = 0; i < numbers.size(); ++i) {
      const int64_t position = starts_[(numbers[i] >> shift_) + 1]++;
      places_[position] = (numbers[i] & within) * kernels_.row_bytes();
      sources_[position] = sources[i];
    }
  }

  void run_group(Offsets outer, int64_t group, byte* totals, byte* staging) const {
    std::span<const int64_t> targets = targets_.offsets().subspan(group << shift_);
    targets = targets.first(std::min(targets.size(), size_t{1} << shift_));
    const int64_t first = starts_[group];
    kernels_.widen(outer, targets, totals, staging);
    kernels_.combine(outer, {starts_[group + 1] - first, nullptr, &sources_[first]},
                     &places_[first], totals);
    kernels_.narrow(outer, targets, totals, staging);
  }

  const TablePlan& plan_;
  const RowKernels& kernels_;
  Numbering targets_;
  bool all_inside_;
  int threads_;
  int shift_;  // A group has 2 to this power of targets.
  Scratch<int64_t> starts_;
  Scratch<int64_t> places_;
  Scratch<int64_t> sources_;
};

/// A list serves every outer iteration, lets threads share the work, and keeps the totals in the
/// cache. But making it takes about as long as adding a row of 128 elements does.
bool listing_pays(const TablePlan& plan, const Rows& rows, const RowKernels& kernels) {
  const int64_t elements = iterations(plan.outer) * iterations(rows.row().loops);
  if (elements < kFewestListedElements) return false;
  if (elements >= 128 || !plan.outer.empty()) return true;
  double targets = 1;
  for (const Term& term : plan.terms) targets *= static_cast<double>(term.bounds.length);
  return std::min(targets, static_cast<double>(rows.count())) *
             static_cast<double>(kernels.row_bytes()) >
         8 * MiB;
}

bool laps_itself(const Term& term) { return term.bounds.size > term.bounds.length; }

/// True for windows that lie one after another, as blocks that tile an axis do.
bool are_in_sequence(const Term& term, int64_t entries) {
  const Bounds& bounds = term.bounds;
  int64_t values[Rows::kLongestBatch];
  int64_t end = 0;
  for (int64_t first = 0; first < entries; first += std::ssize(values)) {
    const int64_t count = std::min(entries - first, std::ssize(values));
    fetch(term, first, count, values);
    for (int64_t i = 0; i < count; ++i) {
      if (values[i] < end || !bounds.is_inside(values[i])) return false;
      end = values[i] + bounds.size;
    }
  }
  return true;
}

}  // namespace

bool may_repeat(const TablePlan& plan) {
  if (!plan.has_windows() || std::ranges::any_of(plan.terms, laps_itself)) return true;
  for (const Term& term : plan.terms) {
    if (are_in_sequence(term, plan.entries)) return false;
  }
  // Windows are apart if the index arrays beside them are, as with a crop for each image.
  TablePlan arrays = plan;
  for (int i = arrays.terms.size() - 1; i >= 0; --i) {
    if (arrays.terms[i].bounds.is_window) arrays.terms.erase(i);
  }
  if (arrays.terms.empty()) return plan.entries > 1;
  arrays.uncut.loops.clear();
  Numbering targets(arrays, arrays.entries);
  int64_t count = 0;
  Rows(arrays).for_each_batch([&](RowBatch batch) {
    int64_t numbers[Rows::kLongestBatch];
    targets.look_up(batch.dst, batch.count, 1, numbers);
    count += batch.count;
  });
  return targets.count() < count;
}

bool reduce(const TablePlan& plan) {
  const Rows rows(plan);
  const RowKernels kernels(rows.row());
  return listing_pays(plan, rows, kernels) ? Groups(plan, rows, kernels).run()
                                           : reduce_as_drawn(plan, rows, kernels);
}

}  // namespace slicekit::cpu::wide
