#include "cpu/table/zones.hpp"

#include <algorithm>
#include <atomic>
#include <ranges>

#include "core/arithmetic.hpp"
#include "core/layout.hpp"
#include "core/memory.hpp"
#include "cpu/strided/tiling.hpp"
#include "cpu/table/batch.hpp"
#include "cpu/table/cutter.hpp"

namespace slicekit::cpu {
namespace {

/// The wide copy of a zone stays in the second cache. It may grow so many times, which bounds each
/// thread's scratch however large the target is.
constexpr int64_t kWideZoneBytes = 128 * KiB;
constexpr int64_t kMostGrowth = 16;

/// A piece takes about as long as a row plan takes for this many elements of a window.
constexpr int64_t kSmallestWindow = 16;
constexpr int64_t kShortestColumns = 8;

/// Each outer iteration starts its zones anew, which takes about as long as this many elements.
constexpr int64_t kSmallestIteration = 512;

/// The list may grow with the entries. Beyond that it stays far smaller than both the selection and
/// the target.
constexpr int64_t kPiecesForEntry = 4;
constexpr int64_t kElementsForPiece = 256;

/// The three steps take as long for one element as a plain copy takes for this many bytes.
constexpr double kElementCost = 16;

/// Applies an operation to tiles of any strides. It is fastest where their columns step as `usual`.
class AnyTiles {
 public:
  AnyTiles(Operation operation, Loop usual)
      : usual_(usual),
        fast_(row_tiling(operation, {{256, usual.dst, usual.src}}).kernel()),
        general_(row_tiling(operation, {}).kernel()) {}

  void operator()(const Tile& tile) const {
    (tile.cols.dst == usual_.dst && tile.cols.src == usual_.src ? fast_ : general_)(tile);
  }

 private:
  Loop usual_;
  Kernel fast_;
  Kernel general_;
};

Loop innermost(const Loops& loops, int depth = 1) {
  return loops.size() < depth ? Loop{} : loops[loops.size() - depth];
}

/// One thread's copy of a zone. Each element lies so many times further from its start as it is
/// wider. A tile's destination is the target.
class WideCopy {
 public:
  WideCopy(const Nest& block, DType wide, byte* memory)
      : memory_(memory),
        ratio_(wide.size() / block.operation.dst.size()),
        widen_({wide, block.operation.dst}, widening(innermost(block.loops))),
        combine_({wide, block.operation.src, block.operation.reduce},
                 combining(innermost(block.loops))),
        round_({block.operation.dst, wide}, rounding(innermost(block.loops))) {}

  /// Where tiles overlap, an element is widened and rounded again, to the same value.
  template <class TileAt>
  void reduce(const byte* zone, int64_t count, const TileAt& tile_at) const {
    const auto copy_of = [&](const Tile& tile) { return memory_ + (tile.dst - zone) * ratio_; };
    for (int64_t i = 0; i < count; ++i) {
      const Tile tile = tile_at(i);
      prefetch(tile_at(std::min(i + kTilesAhead, count - 1)));
      widen_({copy_of(tile), tile.dst, widening(tile.rows), widening(tile.cols)});
    }
    for (int64_t i = 0; i < count; ++i) {
      const Tile tile = tile_at(i);
      combine_({copy_of(tile), tile.src, combining(tile.rows), combining(tile.cols)});
    }
    for (int64_t i = 0; i < count; ++i) {
      const Tile tile = tile_at(i);
      round_({tile.dst, copy_of(tile), rounding(tile.rows), rounding(tile.cols)});
    }
  }

 private:
  static constexpr int64_t kTilesAhead = 8;

  /// Both ends of the first row.
  static void prefetch(const Tile& tile) {
    for (const int64_t col : {int64_t{0}, tile.cols.count - 1}) {
      __builtin_prefetch(tile.dst + col * tile.cols.dst);
      __builtin_prefetch(tile.src + col * tile.cols.src, 0, 2);
    }
  }

  Loop widening(Loop loop) const { return {loop.count, loop.dst * ratio_, loop.dst}; }
  Loop combining(Loop loop) const { return {loop.count, loop.dst * ratio_, loop.src}; }
  Loop rounding(Loop loop) const { return {loop.count, loop.dst, loop.dst * ratio_}; }

  byte* memory_;
  int64_t ratio_;
  AnyTiles widen_;
  AnyTiles combine_;
  AnyTiles round_;
};

int64_t elements_in_iteration(const TablePlan& plan) {
  return plan.entries * iterations(plan.block.loops);
}

}  // namespace

bool Zones::may_suit(const TablePlan& plan) {
  return plan.elements_of_window() >= kSmallestWindow &&
         innermost(plan.block.loops).count >= kShortestColumns &&
         (plan.outer.empty() || elements_in_iteration(plan) >= kSmallestIteration);
}

Zones::Zones(const TablePlan& plan, const Array& target)
    : plan_(plan),
      wide_(carried_type(target.dtype(), plan.block.operation.src, plan.block.operation.reduce)),
      zone_bytes_(kWideZoneBytes / wide_.size() * plan.block.word) {
  const Extent extent = extent_of(target);
  start_ = reinterpret_cast<byte*>(extent.begin);  // NOLINT(*-int-to-ptr)
  const int64_t elements = elements_in_iteration(plan);
  // Larger zones leave the cache, but cut a window into fewer pieces.
  const int64_t largest = std::min<int64_t>(kMostGrowth * zone_bytes_, extent.end - extent.begin);
  for (;; zone_bytes_ *= 4) {
    room_ = plan.entries * kPiecesForEntry + std::min(elements, target.size()) / kElementsForPiece;
    pieces_.clear();
    list_entries();
    if (suit() || zone_bytes_ >= largest) return;
  }
}

void Zones::list_entries() {
  const auto visit = [this](const Nest& nest, bool /*is_inside*/) { list(nest, {}); };
  Cutter cutter(plan_, {}, false, visit);
  Odometer dense(plan_.dense_entries, 0);
  for (Batch batch; suit() && batch.first + batch.count < plan_.entries;) {
    const int64_t first = batch.first + batch.count;
    batch.draw(plan_.terms, first, std::min(Batch::kEntries, plan_.entries - first), {});
    for (int64_t i = 0; suit() && i < batch.count; ++i, dense.advance()) {
      if (batch.offsets[i] == kCut) cutter.cut(first + i, dense.offsets());
      if (batch.offsets[i] > kCut) list(plan_.block, {batch.offsets[i], dense.offsets().src});
    }
  }
}

/// The nest's loops go upwards in the destination.
void Zones::list(const Nest& nest, Offsets shift) {
  const Loop rows = innermost(nest.loops, 2);
  const Loop cols = innermost(nest.loops);
  const Offsets first = Offsets{nest.dst - start_, nest.src - plan_.uncut.src} + shift;
  if (nest.loops.size() <= 2) return list_rows(first, rows, cols);
  const int64_t planes = iterations(nest.loops) / (rows.count * cols.count);
  Odometer plane(nest.loops, nest.loops.size() - 2, 0);
  for (int64_t i = 0; suit() && i < planes; ++i, plane.advance())
    list_rows(first + plane.offsets(), rows, cols);
}

void Zones::list_rows(Offsets first, Loop rows, Loop cols) {
  for (int64_t left = rows.count; suit() && left > 0;) {
    const int64_t slack = bytes_after(first.dst) - 1 - (cols.count - 1) * cols.dst;
    const int64_t taken = slack < 0 || left == 1 ? 1 : std::min(left, slack / rows.dst + 1);
    slack < 0 ? list_across_zones(first, cols) : add(first, {taken, rows.dst, rows.src}, cols);
    first = first + Offsets{rows.dst, rows.src} * taken;
    left -= taken;
  }
}

void Zones::list_across_zones(Offsets first, Loop cols) {
  for (int64_t left = cols.count; suit() && left > 0;) {
    const int64_t taken = std::min(left, ceil_div(bytes_after(first.dst), cols.dst));
    add(first, {}, {taken, cols.dst, cols.src});
    first = first + Offsets{cols.dst, cols.src} * taken;
    left -= taken;
  }
}

void Zones::add(Offsets first, Loop rows, Loop cols) {
  pieces_[first.dst / zone_bytes_].push_back({first, rows, cols});
  --room_;
}

void Zones::run() const {
  const auto zones = pieces_ | std::views::transform([](const auto& zone) { return &zone; }) |
                     std::ranges::to<std::vector>();
  const int64_t count = std::ssize(zones);
  const int64_t tasks = iterations(plan_.outer) * count;
  const int64_t elements = iterations(plan_.outer) * elements_in_iteration(plan_);
  const auto threads = static_cast<int>(
      std::min<int64_t>(threads_for(static_cast<double>(elements) * kElementCost), tasks));
  // The last element that starts in a zone may end after it.
  const int64_t copy_bytes = zone_bytes_ / plan_.block.word * wide_.size() + kCacheLine;
  Scratch<byte> copies(threads * copy_bytes);
  std::atomic<int64_t> next = 0;
  parallel(threads, [&](Share share) {
    const WideCopy copy(plan_.block, wide_, copies.data() + share.index * copy_bytes);
    for (int64_t task = 0; (task = next++) < tasks;) {
      const auto& [zone, pieces] = *zones[task % count];
      const Offsets outer = Odometer(plan_.outer, task / count).offsets();
      copy.reduce(start_ + zone * zone_bytes_ + outer.dst, std::ssize(pieces), [&](int64_t i) {
        const Offsets at = outer + pieces[i].first;
        return Tile{start_ + at.dst, plan_.uncut.src + at.src, pieces[i].rows, pieces[i].cols};
      });
    }
  });
}

}  // namespace slicekit::cpu
