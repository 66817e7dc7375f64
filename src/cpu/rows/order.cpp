#include "cpu/rows/order.hpp"

#include <algorithm>
#include <atomic>
#include <ranges>

#include "cpu/rows/numbering.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu::rows {
namespace {

bool may_lap_itself(const Term& term) {
  const Bounds& bounds = term.bounds;
  if (!folds(bounds.mode)) return false;
  return bounds.size > (bounds.mode == Mode::Wrap && !bounds.has_stretches ? bounds.length : 1);
}

/// True for windows that lie one after another, as blocks that tile an axis do.
bool are_in_sequence(const Term& term, int64_t entries) {
  const Bounds& bounds = term.bounds;
  int64_t values[Batch::kEntries];
  int64_t end = 0;
  for (int64_t first = 0; first < entries; first += Batch::kEntries) {
    const int64_t count = std::min(entries - first, Batch::kEntries);
    fetch(term, first, count, values);
    for (int64_t i = 0; i < count; ++i) {
      if (values[i] < end || !bounds.is_inside(values[i])) return false;
      end = values[i] + bounds.size;
    }
  }
  return true;
}

bool are_distinct(std::span<const Term> terms, int64_t entries) {
  Numbering targets(terms, {}, entries, entries);
  Batch batch;
  for (int64_t first = 0; first < entries; first += batch.count) {
    batch.draw(terms, first, std::min(Batch::kEntries, entries - first), {});
    if (batch.has_marks) return false;
    int64_t numbers[Batch::kEntries];
    targets.look_up(batch.offsets, batch.count, 1, numbers);
  }
  return targets.count() == entries;
}

}  // namespace

bool are_segments_inside(const Side& side) {
  if (side.terms.size() != 1 || side.steps.size() != 1 || side.steps[0].src != 0) return false;
  const Term& term = side.terms[0];
  return term.segments > 0 && term.segments <= term.bounds.length && term.stride > 0 &&
         term.loops.size() == 1 && term.loops[0].src == 1;
}

bool targets_ascend(const RowPlan& plan) {
  if (are_segments_inside(plan.sides[kTarget])) return true;
  std::atomic<bool> ascend = true;
  // Each batch begins with the last entry of the one before it.
  const auto check = [&](int64_t begin, int64_t end) {
    Drawer drawer(plan);
    for (; begin < end && ascend.load(std::memory_order_relaxed); begin += Batch::kEntries - 1) {
      const auto targets = drawer.targets(begin, std::min(Batch::kEntries, plan.entries - begin));
      if (targets[0] <= kCut || !never_fall(targets.data(), std::ssize(targets))) ascend = false;
    }
  };
  check(0, 1);
  if (!ascend || plan.entries <= Batch::kEntries) return ascend;
  parallel(threads_for(24.0 * static_cast<double>(plan.entries)),
           [&](Share share) { check(share.begin(plan.entries), share.end(plan.entries)); });
  return ascend;
}

int64_t count_targets(const RowPlan& plan) {
  Numbering targets(plan);
  Drawer(plan).for_each_batch(0, plan.entries, {}, [&](const RowBatch& batch) {
    int64_t numbers[2 * Batch::kEntries];
    targets.look_up(batch.offsets[kTarget], batch.count, 1, numbers);
  });
  return targets.count();
}

int64_t end_of_run(Drawer& drawer, int64_t next, int64_t end) {
  const int64_t target = drawer.targets(next - 1, 1)[0];
  const auto goes_on = [&](int64_t entry) { return drawer.targets(entry, 1)[0] == target; };
  int64_t reach = 1;
  while (next + reach <= end && goes_on(next + reach - 1)) next += std::exchange(reach, 2 * reach);
  const auto rest = std::views::iota(next, std::min(next + reach - 1, end));
  return next + (std::ranges::partition_point(rest, goes_on) - rest.begin());
}

std::vector<int64_t> chunks_of_runs(Drawer& drawer, int64_t entries, int64_t count) {
  std::vector<int64_t> starts{0};
  for (int chunk = 1; chunk < count; ++chunk) {
    const int64_t even = Share{chunk, static_cast<int>(count)}.begin(entries);
    if (even <= starts.back()) continue;
    const int64_t start = end_of_run(drawer, even, entries);
    if (start == entries) break;
    starts.push_back(start);
  }
  starts.push_back(entries);
  return starts;
}

std::vector<Owned> owners_of(const RowPlan& plan, int64_t count) {
  constexpr int kStretches = 128;
  constexpr int64_t kStretch = 4;
  std::vector<Owned> owners(count);
  if (count == 1) return owners;
  std::vector<int64_t> sample;
  Drawer drawer(plan);
  for (int stretch = 0; stretch < kStretches; ++stretch) {
    const int64_t first = Share{stretch, kStretches}.begin(plan.entries);
    for (const int64_t target : drawer.targets(first, std::min(kStretch, plan.entries - first))) {
      if (target > kCut) sample.push_back(target);
    }
  }
  if (sample.empty()) return {Owned()};
  std::ranges::sort(sample);
  for (int64_t i = 1; i < count; ++i)
    owners[i - 1].end = owners[i].begin = sample[sample.size() * i / count];
  return owners;
}

bool may_repeat(const TablePlan& plan) {
  if (std::ranges::any_of(plan.terms, may_lap_itself)) return true;
  SmallVector<Term, 3> arrays;
  for (const Term& term : plan.terms) {
    if (!term.bounds.has_stretches && are_in_sequence(term, plan.entries)) return false;
    if (!term.bounds.is_window) arrays.push_back(term);
  }
  // Windows are apart if the index arrays beside them are, as with a crop for each image.
  return arrays.empty() ? plan.entries > 1 : !are_distinct(arrays, plan.entries);
}

}  // namespace slicekit::cpu::rows
