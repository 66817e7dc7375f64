#include "cpu/table/sharing.hpp"

#include <algorithm>
#include <cstdlib>

namespace slicekit::cpu {
namespace {

/// Small words that are cached are written fastest by one thread. Several would take the lines from
/// each other or, as owners, each read the whole table.
bool shared_writes_pay(const TablePlan& plan) {
  const Nest& block = plan.block;
  const bool has_runs = !block.loops.empty() && block.loops.back().dst == block.word;
  const int64_t run = block.word * (has_runs ? block.loops.back().count : 1);
  const bool spreads_far = std::ranges::any_of(plan.terms, [](const Term& term) {
    return term.bounds.length * std::abs(term.stride) >= 2 * MiB;
  });
  return run >= 32 || (spreads_far && (plan.terms.size() == 1 || block.bytes_written() >= 32));
}

/// How many blocks fit side by side along the term's axis, if the term moves along it at all.
int64_t spread_of(const Term& term) {
  const bool moves =
      std::ranges::any_of(term.loops, [](const Loop& loop) { return loop.src != 0; });
  return moves ? term.bounds.length / term.bounds.size : 0;
}

}  // namespace

int table_threads(const TablePlan& plan, double cost) {
  const int64_t outer = iterations(plan.outer);
  const int threads = threads_for(cost * static_cast<double>(outer));
  const bool scatters = plan.direction == Direction::Write && !plan.has_mask();
  const int64_t groups = outer * plan.groups;
  if (threads == 1 || !scatters || groups >= threads || shared_writes_pay(plan)) return threads;
  return static_cast<int>(groups);
}

Ownership owned_by(const TablePlan& plan, Share share) {
  const Term* widest = std::ranges::max_element(plan.terms, {}, spread_of);
  const int64_t length = widest->bounds.length;
  return {static_cast<int>(widest - plan.terms.begin()), share.begin(length), share.end(length)};
}

}  // namespace slicekit::cpu
