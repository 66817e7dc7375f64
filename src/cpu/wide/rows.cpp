#include "cpu/wide/rows.hpp"

#include "cpu/table/batch.hpp"
#include "cpu/table/cut_windows.hpp"

namespace slicekit::cpu::wide {
namespace {

static_assert(Rows::kLongestBatch == Batch::kEntries);

/// Collects rows, and hands them on a batch at a time.
class Collector {
 public:
  explicit Collector(FunctionRef<void(RowBatch)> visit) : visit_(visit) {}

  void add(Offsets first, const Loops& loops) {
    const auto add_run = [&](Offsets offsets, Loop run) {
      if (count_ + run.count > Rows::kLongestBatch) flush();
      for (int64_t i = 0; i < run.count; ++i) {
        dst_[count_ + i] = first.dst + offsets.dst + i * run.dst;
        src_[count_ + i] = first.src + offsets.src + i * run.src;
      }
      count_ += run.count;
    };
    if (loops.empty()) return add_run({}, {});
    for_each_run(loops, 0, iterations(loops), Rows::kLongestBatch, add_run);
  }

  /// The same for entries that are one row each, and evenly spaced in the value.
  void add(Entries entries, int64_t step) {
    flush();
    visit_({entries.count, entries.offsets, nullptr, entries.first * step, step});
  }

  void flush() {
    if (count_ > 0) visit_({std::exchange(count_, 0), dst_, src_});
  }

 private:
  FunctionRef<void(RowBatch)> visit_;
  int64_t count_ = 0;
  int64_t dst_[Rows::kLongestBatch];
  int64_t src_[Rows::kLongestBatch];
};

}  // namespace

Rows::Rows(const TablePlan& plan) : positions_(plan), row_(plan.uncut) {
  Loops loops = plan.uncut.loops;
  for (Loop& loop : positions_.uncut.loops) loop.count = 1;
  for (const Term& term : plan.terms) {
    if (term.window_loop >= 0)
      std::swap(positions_.uncut.loops[term.window_loop].count, loops[term.window_loop].count);
  }
  simplify(row_, loops);
  positions_.block = positions_.uncut;
  simplify(positions_.block, positions_.uncut.loops);
}

bool Rows::for_each_batch(FunctionRef<void(RowBatch)> visit) const {
  const TablePlan& plan = positions_;
  Collector collector(visit);
  const auto add_nest = [&](const Nest& nest, Offsets shift) {
    collector.add({nest.dst - plan.uncut.dst + shift.dst, nest.src - plan.uncut.src + shift.src},
                  nest.loops);
  };
  bool all_inside = true;
  Batch batch;
  for (int64_t first = 0; first < plan.entries; first += batch.count) {
    batch.draw(plan, first, std::min(Batch::kEntries, plan.entries - first), {});
    all_inside &= !batch.has_marks;
    if (!batch.has_marks && plan.block.loops.empty() && plan.dense_entries.size() <= 1) {
      collector.add(batch.entries(), plan.dense_step());
      continue;
    }
    Odometer dense(plan.dense_entries, first);
    for (int64_t i = 0; i < batch.count; ++i, dense.advance()) {
      if (batch.offsets[i] > kCut) add_nest(plan.block, {batch.offsets[i], dense.offsets().src});
      if (batch.offsets[i] != kCut) continue;
      for_each_part_inside(plan, first + i, {0, dense.offsets().src}, {},
                           [&](const Nest& part) { add_nest(part, {}); });
    }
  }
  collector.flush();
  return all_inside;
}

}  // namespace slicekit::cpu::wide
