#include "plan/nest.hpp"

#include <limits>
#include <utility>

namespace slicekit {
namespace {

/// Loops that were merged as they were added, and that have passed this, need nothing more.
bool is_ordered(const Loops& loops) {
  int64_t outer = std::numeric_limits<int64_t>::max();
  for (const Loop& loop : loops) {
    if (loop.dst >= outer) return false;
    outer = loop.dst;
  }
  return outer > 0;
}

void widen_word(Nest& nest) {
  Loops& loops = nest.loops;
  if (!loops.empty() && loops.back().dst == nest.word && loops.back().src == nest.word) {
    nest.word *= loops.back().count;
    loops.pop_back();
  }
  if (nest.word > kMaxWord) loops.push_back({std::exchange(nest.word, 1), 1, 1});
}

}  // namespace

Offsets order_and_merge(Loops& loops) {
  Offsets first;
  if (is_ordered(loops)) return first;
  int kept = 0;

  for (Loop loop : loops) {
    if (loop.dst < 0) {
      first.dst += (loop.count - 1) * loop.dst;
      first.src += (loop.count - 1) * loop.src;
      loop = {loop.count, -loop.dst, -loop.src};
    }
    int place = kept++;
    for (; place > 0 && loops[place - 1].dst < loop.dst; --place) loops[place] = loops[place - 1];
    loops[place] = loop;
  }
  int merged = std::min(kept, 1);
  for (int i = 1; i < kept; ++i) {
    if (!merge_into(loops[merged - 1], loops[i])) loops[merged++] = loops[i];
  }
  loops.truncate(merged);
  return first;
}

void simplify(Nest& nest, const Loops& loops) {
  nest.loops.clear();
  for (const Loop& loop : loops) append_merged(nest.loops, loop);
  simplify(nest);
}

void simplify(Nest& nest) {
  nest.shift(order_and_merge(nest.loops));
  if (nest.operation.is_move()) widen_word(nest);
}

}  // namespace slicekit
