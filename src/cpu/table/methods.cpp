
#include "cpu/backend.hpp"
#include "cpu/table/batched.hpp"
#include "cpu/table/direct.hpp"
#include "cpu/table/small_tables.hpp"

namespace slicekit::cpu {
namespace {

/// The one choice of a method, which serves both running and `explain`.
template <class Use>
auto with_method(const TablePlan& plan, const TableOptions& options, const Use& use) {
  if (const Direct direct(plan, options); direct.suits()) return use(direct);
  if (const SmallTable small(plan); small.suits()) return use(small);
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
