// Reductions whose targets repeat, in the index's order. The writes come sorted by target, and
// runs.hpp reduces each run of one target.
#include "cuda/methods.hpp"
#include "cuda/runs.hpp"

namespace slicekit::cuda {
namespace {

/// A tile has work for this many groups, unless there are fewer writes.
constexpr int64_t kGroups = 8;

/// True if the totals of a run's parts may be combined with each other.
bool may_share_runs(const Work& work, bool is_deterministic) {
  const AnyReducer types(work);
  const Reduce reduce = work.operation.reduce;
  const bool is_exact = compares(reduce) || types.held.kind() <= DType::Kind::Integer;
  return reduce != Reduce::None && types.held == types.operand &&
         (is_exact || (reduce == Reduce::Add && !is_deterministic));
}

template <class Reducer>
void launch_runs(const Work& work, SortedKeys sorted, const Reducer& reducer, bool shares) {
  const auto [dst, src, reduce] = work.operation;
  std::array<byte, kWidestWord> identity{};
  store_identity(identity.data(), dst, reduce);
  const bool forgets = work.needs_runs && !work.includes_self;
  TileOfWrites<Reducer> tile{reducer, repeated(identity.data(), dst.size()), forgets, nullptr,
                             SortedWrites(work, sorted)};
  const SortedWrites& writes = tile.writes;
  std::optional<Buffer<typename Reducer::Total>> totals;
  if constexpr (Reducer::kJoinsTotals) {
    if (shares && writes.tiles.value() > 4) {
      tile.totals = totals.emplace(writes.tiles.value() * writes.columns).data();
      launch(writes.block_count(), ReduceTiles<Reducer>{tile});
    }
  }
  launch(writes.block_count(), ReduceRuns<Reducer>{tile});
}

bool try_float_means(Work& work, SortedKeys sorted) {
  if (work.operation.reduce != Reduce::Mean || !has_plain_floats(work)) return false;
  const int64_t word = 4 * work.word;
  work.widen(word, word);
  if (work.word != word) return false;
  visit_float(work.operation.dst, [&]<class T>(T /*type*/) {
    launch_runs(work, sorted, FloatMeanReducer<T>(work), false);
  });
  return true;
}

/// Arithmetic on floats would change the bits of a NaN.
void move_last_writes(Work& work, SortedKeys sorted) {
  work.widen(kWidestWord);
  const bool is_wide = work.word == kWidestWord && work.alignment() == kWidestWord;
  is_wide ? launch_runs(work, sorted, LastReducer(), false)
          : launch_runs(work, sorted, AnyReducer(work), false);
}

}  // namespace

SortedWrites::SortedWrites(const Work& work, SortedKeys sorted_keys)
    : sorted(sorted_keys),
      format(work),
      dst(work.dst + format.lowest),
      src(work.src),
      is_constant(work.is_constant()),
      listed(work.listed),
      scale(work.scale.data),
      scale_step(work.scale.step),
      tiles(grid_of(ceil_div(sorted.count, kThreads))) {
  if (is_constant) listed.fill = work.source.bits;
  Axes repeating;
  Axes others;
  for (const Axis& axis : work.axes) {
    (may_repeat(axis) ? repeating : others).push_back(axis);
    if (!may_repeat(axis) && !repeating.empty()) inner *= axis.loop.count;
  }
  columns = count_of(others);
  pieces = Divisor<int>(grid_of(ceil_div(inner, kThreads / std::min(sorted.count, kGroups))));
  across = Divisor<int>(ceil_div(inner, pieces.value()));
  source = carries.add(work.steps(repeating, &Loop::src));
  if (listed.offsets != nullptr) entry = carries.add(work.listed_steps(repeating));
  column_dst = carries.add(work.steps(others, &Loop::dst));
  column_src = carries.add(work.steps(others, &Loop::src));
  const auto along_scale = [](const Axis& axis) { return axis.scale; };
  column_scale = carries.add(steps_of(others, along_scale, {}, &Loop::src));
}

void reduce_in_order(Work work, SortedKeys sorted, bool is_deterministic) {
  if (work.operation.is_move() && !work.scale.data) return move_last_writes(work, sorted);
  if (try_float_means(work, sorted)) return;
  const bool shares = may_share_runs(work, is_deterministic);
  visit_reducer(work, [&](const auto& reducer) { launch_runs(work, sorted, reducer, shares); });
}

}  // namespace slicekit::cuda
