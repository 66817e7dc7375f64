#include "cuda/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace slicekit::cuda {
namespace {

/// Resolving a row costs about as much as moving this many bytes.
constexpr int64_t kNarrowRow = 32;
constexpr int64_t kUnitsInRow = 4 * kThreads;
constexpr int64_t kMostColumns = 1 << 24;
constexpr int64_t kSector = 32;

/// The most rows that a thread visits, and the same where its column is costly to resolve.
constexpr int64_t kDeep = 8;
constexpr int64_t kDeepest = 32;
constexpr int64_t kTilesForMultiprocessor = 4 * kBlocksOnMultiprocessor;

/// The axes from `whole` on must be columns, and those from `most` on may be.
struct Range {
  int most;
  int whole;
  int window = kNoWindow;
};

Range range_of_columns(const Work& work) {
  const std::span<const Axis> axes = work.axes;
  const int rank = work.axes.size();
  int inner = rank;
  while (inner > 0 && !work.is_looked_up(axes[inner - 1])) --inner;
  if (inner == 0 || count_of(axes.subspan(inner)) * work.word >= kNarrowRow) return {inner, rank};
  const Axis& last = axes[inner - 1];
  if (work.is_cut(last) && last.flag == 0 && !work.terms[last.window].bounds.has_stretches)
    return {inner - 1, inner, last.window};
  // A table that many outer iterations share is resolved once, for the columns.
  const auto table = static_cast<int>(std::ranges::find_if(axes, &Axis::is_table) - axes.begin());
  const auto has_stretches = [](const Term& term) { return term.bounds.has_stretches; };
  const bool is_shared = count_of(axes.first(table)) >= 16 && work.listed.offsets == nullptr &&
                         std::ranges::none_of(work.terms, has_stretches);
  if (is_shared && count_of(axes.subspan(table)) <= kMostColumns) return {0, table};
  return {inner, rank};
}

/// Steps in each piece of `loop`, for about `wanted` words with `inner` in each step. Pieces are
/// equal but for the last, and start on whole sectors where that does not make them too long.
int64_t piece_length(const Loop& loop, int64_t inner, int64_t wanted) {
  const int64_t longest = std::max<int64_t>(wanted / inner, 1);
  const int64_t aligned = kSector / std::gcd(loop.dst, kSector);
  const int64_t granule = aligned <= longest ? aligned : 4 / std::gcd<int64_t>(loop.dst, 4);
  const int64_t pieces = ceil_div(loop.count, std::max(longest / granule, int64_t{1}) * granule);
  return round_up(ceil_div(loop.count, pieces), granule);
}

int64_t nearest_stride(const Axis& axis) {
  const int64_t src = std::abs(axis.loop.src);
  return src == 0 ? axis.loop.dst : std::min(axis.loop.dst, src);
}

}  // namespace

Partition::Partition(const Work& work, int64_t unit, int most_axes) : rows(work.axes) {
  const Range range = range_of_columns(work);
  const int64_t wanted = kUnitsInRow * unit / work.word;
  window = range.window;
  int64_t words = 1;
  while (rows.size() > range.most) {
    Axis axis = rows.back();
    // Rows that start in the middle of a unit would keep narrow words from being packed.
    const bool splits_unit = axis.loop.dst == words * work.word && axis.loop.dst % 4 != 0;
    const bool are_enough = 2 * words > wanted && (!splits_unit || words > kMostColumns);
    const bool is_full = columns.size() >= most_axes && window == kNoWindow;
    if (rows.size() <= range.whole && (are_enough || is_full)) break;
    const int64_t length =
        rows.size() > range.whole ? axis.loop.count : piece_length(axis.loop, words, wanted);
    rows.pop_back();
    columns.insert(0, axis);
    words *= std::min(length, axis.loop.count);
    if (length >= axis.loop.count) continue;
    columns[0].loop.count = length;
    words_to_cut = words / length * axis.loop.count;
    axis.loop = {ceil_div(axis.loop.count, length), length * axis.loop.dst, length * axis.loop.src};
    axis.elements = length;
    axis.words = words;
    rows.push_back(axis);
    break;
  }
  // Rows that read the same lines of the source then meet in one tile.
  if (work.entries.empty() && work.terms.empty() && work.flags == nullptr)
    std::ranges::sort(rows, std::greater(), nearest_stride);
}

bool Partition::is_contiguous(const Work& work, int64_t Loop::* side) const {
  const bool is_indexed = work.reads == (side == &Loop::src);
  if (is_indexed && std::ranges::any_of(columns, &Axis::is_table)) return false;
  const Steps steps = work.steps(columns, side);
  int64_t bytes = work.word;
  for (int i = steps.size() - 1; i >= 0; bytes *= steps[i--].count) {
    if (steps[i].stride != bytes) return false;
  }
  return true;
}

int64_t Partition::row_alignment(const Work& work) const {
  Alignment alignment;
  alignment.add(work.dst);
  for (const Step& step : work.steps(rows, &Loop::dst)) alignment.add(step.stride);
  for (const Term& term : work.terms) alignment.add(work.reads ? 0 : term.stride);
  return alignment.bytes();
}

Tiling::Tiling(const Work& work, const Partition& partition, int words_in_unit, int in_flight,
               bool shifts)
    : dst(work.dst),
      src(work.src),
      has_window(partition.window != kNoWindow),
      is_folded(has_window && folds(work.terms[partition.window].bounds.mode)),
      fill(work.fill),
      addressing(work) {
  rows = addressing.add(work, partition.rows, partition.window);
  columns = addressing.add(work, partition.columns);
  words_before = addressing.add(partition.rows, [](const Axis& axis) { return axis.words; });
  words_to_cut = std::max(partition.words_to_cut, columns.count);
  if (has_window) words_in_element = Divisor<int>(columns.count / partition.columns[0].loop.count);

  const int64_t units = ceil_div(columns.count, words_in_unit) + shifts;
  const int64_t tiles = ceil_div(units, kThreads);
  across = Divisor<int>(tiles == 1 ? units : round_up(ceil_div(units, tiles), 32));
  column_tiles = Divisor<int>(ceil_div(units, across.value()));
  down = kThreads / across.value();

  has_holes = words_in_unit > 1 && columns.has_lookups && may_drop(work.terms);
  has_edges = is_folded || has_holes || (words_in_unit > 1 && (has_window || shifts)) ||
              columns.count % words_in_unit != 0 || words_to_cut % words_in_unit != 0;
  // More rows for each thread share the cost of its column, but there must be tiles for all.
  const int64_t wanted = words_in_unit > 1 || columns.has_lookups ? kDeepest : kDeep;
  const int64_t most = is_folded || has_holes ? kMostEdges / kThreads : wanted;
  const int64_t spare =
      rows.count * tiles / (down * kTilesForMultiprocessor * int64_t{multiprocessors()});
  const int64_t for_each =
      std::max<int64_t>(std::min({spare, most, wanted}) / in_flight, 1) * in_flight;
  const int64_t room = kThreads / down;
  depth = Divisor<int>(std::min(for_each, room < in_flight ? room : room / in_flight * in_flight));
}

}  // namespace slicekit::cuda
