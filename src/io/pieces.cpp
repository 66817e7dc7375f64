#include "io/pieces.hpp"

namespace slicekit::io {
namespace {

/// Half of a read, so that pieces which overlap in the file can still be read together.
constexpr int64_t kLongestPiece = kLongestRead / 2;

Loop swapped(Loop loop) { return {loop.count, loop.src, loop.dst}; }

/// The loops over bytes, arranged so that the file is read upwards.
Loops in_file_order(const Loops& loops, int64_t word, Offsets& first) {
  Loops ordered;
  for (const Loop& loop : loops) append_merged(ordered, swapped(loop));
  append_merged(ordered, {word, 1, 1});
  const Offsets moved = order_and_merge(ordered);
  first = {first.dst + moved.src, first.src + moved.dst};
  for (Loop& loop : ordered) loop = swapped(loop);
  return ordered;
}

/// How many steps of `loop` can join the piece.
int64_t steps_to_join(const Pieces& pieces, Loop loop) {
  if (pieces.are_long_runs() || loop.src - pieces.span >= kShortestSkip) return 1;
  return loop.src == 0 ? loop.count
                       : std::min(loop.count, (kLongestPiece - pieces.span) / loop.src + 1);
}

void join(Pieces& pieces, Loop loop) {
  if (loop.count > 1) pieces.piece.insert(0, loop);
  pieces.span += (loop.count - 1) * loop.src;
}

/// Loops that step over all the entries go around them.
void visit_with(Pieces pieces, const Loops& around, FunctionRef<void(const Pieces&)> visit) {
  const int64_t spread = pieces.entries.back().src - pieces.entries.front().src;
  for (const Loop& loop : around)
    append_merged(loop.src > spread ? pieces.outer : pieces.inner, loop);
  visit(pieces);
}

}  // namespace

void cut_into_pieces(Offsets first, const Loops& loops, int64_t word,
                     std::span<const Offsets> entries, FunctionRef<void(const Pieces&)> visit) {
  Loops around = in_file_order(loops, word, first);
  Pieces pieces{.first = first, .outer = {}, .entries = entries, .inner = {}, .piece = {}};
  while (!around.empty() && steps_to_join(pieces, around.back()) == around.back().count) {
    join(pieces, around.back());
    around.pop_back();
  }
  if (around.empty()) return visit_with(pieces, around, visit);

  const Loop cut = around.back();
  const int64_t steps = steps_to_join(pieces, cut);
  const int64_t rest = cut.count % steps;
  Pieces last = pieces;
  join(pieces, {steps, cut.dst, cut.src});
  around.back() = {cut.count / steps, steps * cut.dst, steps * cut.src};
  visit_with(pieces, around, visit);
  if (rest == 0) return;
  join(last, {rest, cut.dst, cut.src});
  last.first = {first.dst + (cut.count - rest) * cut.dst, first.src + (cut.count - rest) * cut.src};
  around.pop_back();
  visit_with(last, around, visit);
}

}  // namespace slicekit::io
