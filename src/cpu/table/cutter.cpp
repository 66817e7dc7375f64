#include "cpu/table/cutter.hpp"

#include <algorithm>
#include <cstdlib>

namespace slicekit::cpu {
namespace {

/// The elements of a run, from the first up to the second, that lie in one thread's part of the
/// axis.
std::pair<int64_t, int64_t> owned_elements(const Run& run, Ownership owned) {
  const auto elements_before = [&](int64_t distance) {
    return std::clamp<int64_t>(ceil_div(distance, std::abs(run.step)), 0, run.count);
  };
  if (run.step > 0)
    return {elements_before(owned.begin - run.position), elements_before(owned.end - run.position)};
  if (run.step < 0)
    return {elements_before(run.position - owned.end + 1),
            elements_before(run.position - owned.begin + 1)};
  return {0, run.position >= owned.begin && run.position < owned.end ? run.count : 0};
}

}  // namespace

void Cutter::narrow(int loop, int64_t begin, int64_t end) {
  if (loop == skipped_.size()) skipped_.push_back(0);
  skipped_[loop] = begin;
  block_.loops[loop].count = end - begin;
}

void Cutter::cut(int64_t entry, Offsets offsets) {
  for (int term = 0; term < plan_.terms.size(); ++term)
    stretches_[term] = stretch_at(plan_.terms[term], entry);
  for (int loop = 0; loop < skipped_.size(); ++loop) {
    Offsets step{block_.loops[loop].dst, block_.loops[loop].src};
    // On the indexed side, a window's runs have positions of their own.
    if (std::ranges::contains(plan_.terms, loop, &Term::window_loop))
      step = plan_.oriented(0, plan_.dense_of(step));
    offsets = offsets + step * skipped_[loop];
  }
  cut_from(0, offsets);
}

void Cutter::cut_from(int term, Offsets offsets) {
  if (term == plan_.terms.size()) return visit_piece(offsets, true);
  const Term& source = plan_.terms[term];
  Loop single;
  Loop& loop = source.window_loop < 0 ? single : block_.loops[source.window_loop];
  const Loop whole = loop;
  const Offsets dense = plan_.oriented(0, plan_.dense_of({whole.dst, whole.src}));
  const int64_t first = source.window_loop >= 0 && source.window_loop < skipped_.size()
                            ? skipped_[source.window_loop]
                            : 0;
  for (int64_t done = 0; done < whole.count;) {
    Run run = source.bounds.run_at(stretches_[term], first + done);
    run.count = std::min(run.count, whole.count - done);
    // No two steps of a nest may write one place.
    if (run.is_inside && run.step == 0 && plan_.direction == Direction::Write) run.count = 1;
    const auto [begin, end] = run.is_inside && term == owned_.term
                                  ? owned_elements(run, owned_)
                                  : std::pair(int64_t{0}, run.count);
    const Offsets step = dense + plan_.oriented(run.count > 1 ? run.step * source.stride : 0, 0);
    loop = {end - begin, step.dst, step.src};
    const Offsets start = offsets + dense * done;
    if (!run.is_inside) {
      if (wants_outside_) visit_piece(start, false);
    } else if (begin < end) {
      cut_from(term + 1, start + step * begin + plan_.oriented(run.position * source.stride, 0));
    }
    done += run.count;
  }
  loop = whole;
}

void Cutter::visit_piece(Offsets offsets, bool is_inside) const {
  Nest piece(block_.dst + offsets.dst, is_inside ? block_.src + offsets.src : nullptr,
             block_.operation);
  for (const Loop& loop : block_.loops)
    append_merged(piece.loops, {loop.count, loop.dst, is_inside ? loop.src : 0});
  simplify(piece);
  visit_(piece, is_inside);
}

}  // namespace slicekit::cpu
