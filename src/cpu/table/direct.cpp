#include "cpu/table/direct.hpp"

#include <atomic>

#include "cpu/table/batched.hpp"
#include "cpu/table/sharing.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu {
namespace {

DirectKernel kernel_for(const TablePlan& plan) {
  if (plan.terms.size() != 1 || !plan.outer.empty() || plan.dense_entries.size() != 1)
    return nullptr;
  const Term& term = plan.terms[0];
  if (term.loops.size() != 1 || term.loops[0].src != term.dtype.size() || term.segments > 0 ||
      term.bounds.last_start() < 0)
    return nullptr;
  return direct_kernel(plan.block, plan.direction, term.dtype);
}

/// The plan for the entries from `first` on.
TablePlan rest_of(TablePlan plan, int64_t first) {
  const Offsets skipped = plan.oriented(0, first * plan.dense_step());
  plan.block.shift(skipped);
  plan.uncut.shift(skipped);
  Term& term = plan.terms[0];
  term.data += first * term.dtype.size();
  plan.entries = term.loops[0].count = plan.dense_entries[0].count = plan.entries - first;
  return plan;
}

}  // namespace

Direct::Direct(const TablePlan& plan, const TableOptions& options)
    : plan_(plan), options_(options), kernel_(kernel_for(plan)) {
  if (!suits()) return;
  const double each = kEntryCost + static_cast<double>(plan.block.word);
  const int threads = table_threads(plan, static_cast<double>(plan.entries) * each);
  if (options.is_order_free && plan.block.operation.is_move()) {
    threads_ = threads;
  } else if (threads >= (plan.block.word < 32 ? 4 : 2)) {
    // Owners each read the whole table, so it takes several to beat one thread on small words.
    kernel_ = nullptr;
  }
}

bool Direct::run() const {
  const Term& term = plan_.terms[0];
  const int64_t step = plan_.dense_step();
  byte* indexed = plan_.block.dst;
  byte* dense = const_cast<byte*>(plan_.block.src);
  if (plan_.direction == Direction::Read) std::swap(indexed, dense);
  std::atomic<int64_t> done = plan_.entries;
  parallel(threads_, [&](Share share) {
    const int64_t begin = share.begin(plan_.entries);
    const int64_t count = share.end(plan_.entries) - begin;
    const int64_t ran =
        kernel_({indexed, dense + begin * step, term.data + begin * term.dtype.size(), count,
                 term.bounds.last_start(), term.stride, step, plan_.block.word});
    // Only moves are shared, and those can be done again.
    if (ran < count) done = share.count == 1 ? ran : 0;
  });
  return done == plan_.entries || Batched{rest_of(plan_, done), options_}.run();
}

}  // namespace slicekit::cpu
