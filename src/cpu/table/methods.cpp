#include <cstdlib>

#include "cpu/backend.hpp"
#include "cpu/table/batched.hpp"
#include "cpu/table/direct.hpp"
#include "cpu/table/small_tables.hpp"

namespace slicekit::cpu {
namespace {

/// From this many on, a block's scattered writes cost more than restarting a short table does.
constexpr int64_t kManyLines = 32;

/// Each word that stays in the block may begin a row, and more could overfill a set of the cache.
constexpr int64_t kFewRows = 8;

/// A transposed gather has entries that are neighbours in the result but far apart in x. The loops
/// that take a new cache line on both sides then go around a short table, so that it writes rows.
bool try_hoisting_loops(const TablePlan& plan, Deferred<TablePlan>& hoisted) {
  const int64_t step = std::abs(plan.dense_step());
  if (plan.direction != Direction::Read || plan.entries < 2 || plan.entries > Batch::kEntries ||
      plan.dense_entries.size() > 1 || step >= kCacheLine || plan.has_windows())
    return false;
  Loops far;
  Loops near;
  for (const Loop& loop : plan.uncut.loops)
    (std::abs(loop.dst) > step && std::abs(loop.src) >= kCacheLine ? far : near).push_back(loop);
  if (iterations(far) < kManyLines || iterations(near) > kFewRows) return false;
  hoisted.emplace(plan).hoist(far, near);
  return true;
}

/// The one choice of a method, which serves both running and `explain`.
template <class Use>
auto with_method(const TablePlan& plan, const TableOptions& options, const Use& use) {
  if (const Direct direct(plan, options); direct.suits()) return use(direct);
  if (const SmallTable small(plan); small.suits()) return use(small);
  if (Deferred<TablePlan> hoisted; try_hoisting_loops(plan, hoisted))
    return use(Batched{*hoisted, options});
  return use(Batched{plan, options});
}

}  // namespace

bool Cpu::run(const TablePlan& plan, const TableOptions& options) {
  return with_method(plan, options, [](const auto& method) { return method.run(); });
}

Description Cpu::describe(const TablePlan& plan) {
  return with_method(plan, {.is_order_free = true},
                     [](const auto& method) { return method.describe(); });
}

}  // namespace slicekit::cpu
