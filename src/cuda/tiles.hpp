#pragma once

#include "cuda/actions.hpp"
#include "cuda/resolver.hpp"
#include "cuda/tiling.hpp"

// The kernel for work whose words may be done in any order.
namespace slicekit::cuda {

/// Words `begin` up to `end` of a row.
struct Span {
  constexpr bool covers(int word, int count) const { return word >= begin && word + count <= end; }
  constexpr bool misses(int word, int count) const {
    return begin >= end || word >= end || word + count <= begin;
  }

  int begin;
  int end;
};

/// The units that a span covers whole, in a form that takes two instructions to ask.
struct alignas(8) Units {
  static constexpr Units in(Span span, int words) {
    const int count = span.end - span.begin - words + 1;
    return {span.begin, static_cast<unsigned>(count < 0 ? 0 : count)};
  }

  constexpr bool has(int word) const { return static_cast<unsigned>(word - first_word) < starts; }

  int first_word;
  unsigned starts;
};

/// Each row is resolved once, into shared memory. A thread then keeps one column, and goes down the
/// rows. Units that an edge cuts are put aside, and shared out word by word at the end.
template <class Action>
struct Tiles {
  static constexpr int kWords = Action::kWords;

  static constexpr int kInFlight = Action::kInFlight;

  /// The rows that one thread visits have consecutive slots.
  struct Shared {
    int64_t dst[kThreads];
    int64_t src[kThreads];
    Units units[kThreads + kInFlight];  ///< A thread's last step may look past its own.
    Span plain[kThreads];    ///< The words that lie where the row's and the column's offsets say.
    Span present[kThreads];  ///< The words that the row has.
    int64_t starts[kThreads];
    int edge_count;
    std::uint16_t edges[kMostEdges];
  };

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    const auto tile = tiling.column_tiles.divide(static_cast<int>(block.number()));
    const int first_unit = tile.remainder * tiling.across.value();
    block.each_thread([&](int slot) {
      const auto place = tiling.depth.divide(slot);
      const int64_t row =
          (int64_t{tile.quotient} * tiling.depth.value() + place.remainder) * tiling.down +
          place.quotient;
      if (slot == 0) shared.edge_count = 0;
      if (place.quotient >= tiling.down) return;
      if (row < tiling.rows.count) return place_row(row, slot, shared);
      shared.units[slot] = {};
      shared.present[slot] = {};
    });
    block.each_thread([&](int thread) {
      const auto place = tiling.across.divide(thread);
      if (place.quotient < tiling.down)
        sweep(first_unit, place.remainder, place.quotient * tiling.depth.value(), shared);
    });
    if (!tiling.has_edges) return;
    block.each_thread([&](int thread) {
      SLICEKIT_ROLLED
      for (int i = thread; i < shared.edge_count * kWords; i += kThreads) {
        const int edge = shared.edges[i / kWords];
        do_word(edge / kThreads, (first_unit + edge % kThreads) * kWords + i % kWords, shared);
      }
    });
  }

  Action action;
  Tiling tiling;

 private:
  /// In place of a row's start, if another window leaves the whole row out.
  static constexpr int64_t kLeftOut = std::numeric_limits<int64_t>::min();

  SLICEKIT_DEVICE const IndexArray& window() const {
    return tiling.addressing.arrays[tiling.addressing.array_count];
  }

  /// The same start in the lap that leaves most of the row inside the axis, where it moves in
  /// units.
  SLICEKIT_DEVICE int64_t nearest_lap(int64_t start, int words) const {
    const Bounds& bounds = window().bounds;
    const int64_t phase = bounds.phase_of(start);
    const int half = tiling.words_in_element.quotient(words) / 2;
    return phase + half > bounds.period() ? phase - bounds.period() : phase;
  }

  SLICEKIT_DEVICE void place_row(int64_t row, int slot, Shared& shared) const {
    const Addressing& addressing = tiling.addressing;
    const Batch<1> found(addressing, tiling.rows, row);
    const int64_t left =
        tiling.words_to_cut - evaluate(addressing.carries, tiling.words_before, row);
    const int words = static_cast<int>(left < tiling.columns.count ? left : tiling.columns.count);
    int64_t dst = found.dst[0];
    int64_t src = found.src[0];
    Span plain{0, found.is_inside[0] ? words : 0};
    if (tiling.has_window) {
      const Bounds& bounds = window().bounds;
      const int64_t given = found.starts(addressing, window())[0];
      const int64_t start = has_period(bounds.mode) ? nearest_lap(given, words)
                                                    : clamped(given, -words, bounds.length);
      const int64_t inside = std::max<int64_t>(bounds.length - start, 0);
      const int each = tiling.words_in_element.value();
      plain.begin = start < 0 ? static_cast<int>(-start) * each : 0;
      if (inside < plain.end) plain.end = std::min(static_cast<int>(inside) * each, plain.end);
      dst += addressing.reads ? 0 : start * window().stride;
      src += addressing.reads ? start * window().stride : 0;
      shared.starts[slot] = found.is_inside[0] ? start : kLeftOut;
    }
    const auto address = reinterpret_cast<std::uintptr_t>(tiling.dst) + dst;
    const int shift = Action::kShifts ? static_cast<int>(address % kWords) : 0;
    shared.dst[slot] = dst - shift;
    shared.src[slot] = src - shift;
    shared.plain[slot] = {plain.begin + shift, plain.end + shift};
    shared.units[slot] = Units::in(shared.plain[slot], kWords);
    shared.present[slot] = {shift, words + shift};
  }

  /// Where a thread's unit lies in every row.
  struct Column {
    byte* dst;
    const byte* src;
    std::array<int64_t, Action::kSources> sources{};  ///< Bytes from `src`, if there are several.
    int inside = 0;                                   ///< How many of them are.
  };

  SLICEKIT_DEVICE Column column_at(int word) const {
    if constexpr (Action::kShifts) return {tiling.dst + word, tiling.src + word, {}, 1};
    const Batch<Action::kSources, 1> found(tiling.addressing, tiling.columns, word);
    Column column{tiling.dst + found.dst[0], tiling.src + found.src[0]};
    for (int i = 0; i < Action::kSources; ++i) {
      column.sources[i] = found.src[i] - found.src[0];
      column.inside += found.is_inside[i];
    }
    return column;
  }

  SLICEKIT_DEVICE void sweep(int first_unit, int unit, int slot, Shared& shared) const {
    const int word = (first_unit + unit) * kWords;
    if (word >= tiling.columns.count + (Action::kShifts ? kWords : 0)) return;
    const Column column = column_at(word);
    const int asked = column.inside == Action::kSources ? word : -1;
    SLICEKIT_ROLLED
    for (int left = tiling.depth.value(); left > 0; left -= kInFlight, slot += kInFlight) {
      const unsigned here = (1U << std::min(left, +kInFlight)) - 1;
      unsigned plain = 0;
      for (int i = 0; i < kInFlight; ++i) plain |= shared.units[slot + i].has(asked) ? 1U << i : 0;
      plain &= here;
      if (plain == (1U << kInFlight) - 1) {
        step(column, slot, shared, [](int /*row*/) { return true; });
        continue;
      }
      if (plain != 0) step(column, slot, shared, [&](int row) { return (plain >> row & 1) != 0; });
      for (unsigned others = here & ~plain; others != 0; others &= others - 1)
        do_other(column, word, unit, slot + lowest_bit(others), shared);
    }
  }

  template <class IsPlain>
  SLICEKIT_DEVICE void step(const Column& column, int slot, const Shared& shared,
                            const IsPlain& is_plain) const {
    typename Action::Value values[kInFlight]{};
    SLICEKIT_UNROLLED
    for (int i = 0; i < kInFlight; ++i) {
      if (!is_plain(i)) continue;
      if constexpr (Action::kSources > 1) {
        values[i] = action.load(column.src + shared.src[slot + i], column.sources);
      } else {
        values[i] =
            action.load(column.dst + shared.dst[slot + i], column.src + shared.src[slot + i]);
      }
    }
    SLICEKIT_UNROLLED
    for (int i = 0; i < kInFlight; ++i) {
      if (is_plain(i)) action.store(column.dst + shared.dst[slot + i], values[i]);
    }
  }

  /// Fills a unit that lies wholly outside, and puts a cut one aside.
  SLICEKIT_DEVICE void do_other(const Column& column, int word, int unit, int slot,
                                Shared& shared) const {
    const Span present = shared.present[slot];
    if (present.misses(word, kWords)) return;
    const bool is_outside =
        !tiling.is_folded && (column.inside == 0 || shared.plain[slot].misses(word, kWords));
    if (is_outside && present.covers(word, kWords)) {
      if constexpr (Action::kFills)
        write_fill<typename Action::Unit>(tiling.fill, column.dst + shared.dst[slot]);
    } else if (tiling.has_holes || tiling.has_window || !present.covers(word, kWords)) {
      shared.edges[add_shared(shared.edge_count, 1)] =
          static_cast<std::uint16_t>(slot * kThreads + unit);
    }
  }

  SLICEKIT_DEVICE void do_word(int row, int word, const Shared& shared) const {
    const Span present = shared.present[row];
    if (!present.covers(word, 1)) return;
    byte* dst = tiling.dst + shared.dst[row] + (Action::kShifts ? word : 0);
    const byte* src = tiling.src + shared.src[row] + (Action::kShifts ? word : 0);
    bool is_inside =
        tiling.is_folded ? shared.starts[row] != kLeftOut : shared.plain[row].covers(word, 1);
    if constexpr (!Action::kShifts) {
      const Batch<1> column(tiling.addressing, tiling.columns, word);
      dst += column.dst[0];
      src += column.src[0];
      is_inside &= column.is_inside[0];
    }
    if (tiling.is_folded && is_inside) {
      const int64_t start = shared.starts[row];
      const int element = tiling.words_in_element.quotient(word - present.begin);
      const int64_t moved =
          (window().bounds.folded(start + element) - start - element) * window().stride;
      dst += tiling.addressing.reads ? 0 : moved;
      src += tiling.addressing.reads ? moved : 0;
    }
    do_word(dst, src, is_inside);
  }

  SLICEKIT_DEVICE void do_word(byte* dst, const byte* src, bool is_inside) const {
    const auto apply = [&]<class One>(const One& one) {
      if (is_inside) return one.store(dst, one.load(dst, src));
      if constexpr (One::kFills) write_fill<typename One::Unit>(tiling.fill, dst);
    };
    if constexpr (kWords > 1) {
      apply(action.by_word());
    } else {
      apply(action);
    }
  }
};

template <class Action>
void run_tiles(const Work& work, const Partition& partition, const Action& action,
               bool shifts = false) {
  const Tiles<Action> kernel{action, {work, partition, Action::kWords, Action::kInFlight, shifts}};
  launch(kernel.tiling.tile_count(), kernel);
}

}  // namespace slicekit::cuda
