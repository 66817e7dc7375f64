#include "cpu/sharing.hpp"

#include <algorithm>
#include <cstdlib>

namespace slicekit::cpu {
namespace {

/// Every owner reads the whole table, which costs more than updating small words that are cached.
bool ownership_pays(const TablePlan& plan) {
  return plan.block.bytes_written() >= 32 || std::ranges::any_of(plan.terms, [](const Term& term) {
           return term.bounds.length * std::abs(term.stride) >= 8 * MiB;
         });
}

/// How many blocks fit side by side along the term's axis, if the term moves along it at all.
int64_t spread_of(const Term& term) {
  const bool moves =
      std::ranges::any_of(term.loops, [](const Loop& loop) { return loop.src != 0; });
  return moves ? term.bounds.length / term.bounds.size : 0;
}

}  // namespace

int table_threads(const TablePlan& plan, double cost, bool is_order_free) {
  const int64_t outer = iterations(plan.outer);
  const int threads = threads_for(cost * static_cast<double>(outer));
  if (threads == 1 || is_order_free || outer >= threads || ownership_pays(plan)) return threads;
  return static_cast<int>(outer);
}

Ownership owned_by(const TablePlan& plan, Share share) {
  const Term* widest = std::ranges::max_element(plan.terms, {}, spread_of);
  const int64_t length = widest->bounds.length;
  return {static_cast<int>(widest - plan.terms.begin()), share.begin(length), share.end(length)};
}

}  // namespace slicekit::cpu
