#include "cpu/direct.hpp"

#include <atomic>

#include "cpu/threads.hpp"

namespace slicekit::cpu {

DirectKernel direct_kernel(const TablePlan& plan) {
  if (plan.terms.size() != 1 || !plan.outer.empty() || plan.dense_entries.size() != 1)
    return nullptr;
  const Term& term = plan.terms[0];
  if (term.loops.size() != 1 || term.loops[0].src != term.dtype.size() ||
      term.bounds.last_start() < 0)
    return nullptr;
  return direct_kernel(plan.block, plan.direction, term.dtype);
}

int64_t run_directly(const TablePlan& plan, DirectKernel kernel, int threads) {
  const Term& term = plan.terms[0];
  byte* indexed = plan.block.dst;
  byte* dense = const_cast<byte*>(plan.block.src);
  if (plan.direction == Direction::Read) std::swap(indexed, dense);
  std::atomic<int64_t> done = plan.entries;
  parallel(threads, [&](Share share) {
    const int64_t begin = share.begin(plan.entries);
    const int64_t count = share.end(plan.entries) - begin;

    const int64_t ran =
        kernel({indexed, dense + begin * plan.dense_step(), term.data + begin * term.dtype.size(),
                count, term.bounds.last_start(), term.stride, plan.dense_step(), plan.block.word});
    if (ran < count) done = share.count == 1 ? ran : 0;
  });
  return done;
}

TablePlan rest_of(TablePlan plan, int64_t first) {
  const Offsets skipped = plan.oriented(0, first * plan.dense_step());
  plan.block.shift(skipped);
  plan.uncut.shift(skipped);
  Term& term = plan.terms[0];
  term.data += first * term.dtype.size();
  plan.entries = term.loops[0].count = plan.dense_entries[0].count = plan.entries - first;
  return plan;
}

}  // namespace slicekit::cpu
