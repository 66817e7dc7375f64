#pragma once

#include "cuda/resolver.hpp"
#include "cuda/tiling.hpp"
#include "cuda/tune.hpp"

// The kernels for work whose words may be done in any order.
//
// An action does one unit in two steps, `value = load(dst, src)` and `store(dst, value)`, so that a
// thread can have the loads of `kInFlight` units under way at once.
namespace slicekit::cuda {

/// An action on units of one word.
template <class Word, int kLoads = sizeof(Word) >= 8 ? 4 : 8>
struct WordAction {
  using Unit = Word;
  static constexpr int kWords = 1;    ///< In a unit.
  static constexpr int kSources = 1;  ///< Addresses that a unit is read from.
  static constexpr int kInFlight = kLoads;
  static constexpr bool kShifts = false;
  static constexpr bool kFills = false;
};

/// A constant's word at `dst`. Only elements of up to two bytes are ever taken apart.
template <class Word>
SLICEKIT_DEVICE Word word_of(const Wide& bits, const byte* dst) {
  if constexpr (sizeof(Word) > 1) return from_bits<Word>(bits);
  return from_bits<Word>({bits[0] >> 8 * (reinterpret_cast<std::uintptr_t>(dst) & 1)});
}

template <class Word>
SLICEKIT_DEVICE void write_fill(const Constant& fill, byte* dst) {
  if (fill.size == 0) return;
  Wide bits = fill.bits;
  if (fill.address != nullptr) {
    bits =
        repeated(visit_word(fill.size, [&]<class T>(T) { return to_bits(read<T>(fill.address)); }),
                 fill.size);
  }
  write(dst, word_of<Word>(bits, dst));
}

/// Words `begin` up to `end` of a row.
struct alignas(8) Span {
  constexpr bool covers(int word, int count) const { return word >= begin && word + count <= end; }
  constexpr bool misses(int word, int count) const { return word >= end || word + count <= begin; }

  int begin;
  int end;
};

/// Each row is resolved once, into shared memory. A thread then keeps one column, and goes down the
/// rows. Units that an edge cuts are put aside, and shared out word by word at the end.
template <class Action>
struct Tiles {
  static constexpr int kWords = Action::kWords;

  struct Shared {
    Lanes<int64_t, 2> offsets[kThreads];
    Span plain[kThreads];    ///< The words that lie where the row's and the column's offsets say.
    Span present[kThreads];  ///< The words that the row has.
    int64_t starts[kThreads];
    int edge_count;
    std::uint16_t edges[kMostEdges];
  };

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    const auto tile = tiling.column_tiles.divide(static_cast<int>(block.number()));
    const int64_t first_row = int64_t{tile.quotient} * tiling.rows_in_tile;
    const int rows =
        static_cast<int>(std::min<int64_t>(tiling.rows.count - first_row, tiling.rows_in_tile));
    const int first_unit = tile.remainder * tiling.across.value();
    block.each_thread([&](int thread) {
      if (thread == 0) shared.edge_count = 0;
      if (thread < rows) place_row(first_row + thread, thread, shared);
    });
    block.each_thread([&](int thread) {
      const auto place = tiling.across.divide(thread);
      if (place.quotient < tiling.down)
        sweep(first_unit, place.remainder, place.quotient, rows, shared);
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
  SLICEKIT_DEVICE const IndexArray& window() const {
    return tiling.addressing.arrays[tiling.addressing.array_count];
  }

  SLICEKIT_DEVICE bool is_folded() const {
    return tiling.has_window && folds(window().bounds.mode);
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
      const int64_t length = window().bounds.length;
      const int64_t start =
          std::clamp<int64_t>(found.positions(addressing, window())[0], -words, length);
      const int each = tiling.words_in_element.value();
      plain.begin = start < 0 ? static_cast<int>(-start) * each : 0;
      if (length - start < plain.end)
        plain.end = std::min(static_cast<int>(length - start) * each, plain.end);
      dst += addressing.reads ? 0 : start * window().stride;
      src += addressing.reads ? start * window().stride : 0;
      shared.starts[slot] = start;
    }
    const auto address = reinterpret_cast<std::uintptr_t>(tiling.dst) + dst;
    const int shift = Action::kShifts ? static_cast<int>(address % kWords) : 0;
    shared.offsets[slot] = {dst - shift, src - shift};
    shared.plain[slot] = {plain.begin + shift, plain.end + shift};
    shared.present[slot] = {shift, words + shift};
  }

  /// Where a thread's unit lies in every row.
  struct Column {
    byte* dst;
    const byte* sources[Action::kSources];
    int inside = 0;  ///< How many of the sources are.
  };

  SLICEKIT_DEVICE Column column_at(int word) const {
    if constexpr (Action::kShifts) return {tiling.dst + word, {tiling.src + word}, 1};
    const Batch<Action::kSources, 1> found(tiling.addressing, tiling.columns, word);
    Column column{tiling.dst + found.dst[0], {}};
    for (int i = 0; i < Action::kSources; ++i) {
      column.sources[i] = tiling.src + found.src[i];
      column.inside += found.is_inside[i];
    }
    return column;
  }

  SLICEKIT_DEVICE void sweep(int first_unit, int unit, int row, int rows, Shared& shared) const {
    const int word = (first_unit + unit) * kWords;
    if (word >= tiling.columns.count + (Action::kShifts ? kWords : 0)) return;
    const Column column = column_at(word);
    const bool is_whole = column.inside == Action::kSources;
    SLICEKIT_ROLLED
    for (; row < rows; row += Action::kInFlight * tiling.down) {
      typename Action::Value values[Action::kInFlight];
      bool is_plain[Action::kInFlight];
      bool are_all_plain = true;
      SLICEKIT_UNROLLED
      for (int i = 0; i < Action::kInFlight; ++i) {
        // Threads that have run out of rows look at the last again, which spares a branch.
        const int at = std::min(row + i * tiling.down, rows - 1);
        const bool is_here = row + i * tiling.down < rows;
        is_plain[i] = is_here & is_whole & shared.plain[at].covers(word, kWords);
        are_all_plain &= is_plain[i] | !is_here;
        const Lanes<int64_t, 2> offsets = shared.offsets[at];
        if (is_plain[i]) values[i] = load(column, offsets[0], offsets[1]);
      }
      SLICEKIT_UNROLLED
      for (int i = 0; i < Action::kInFlight; ++i) {
        if (is_plain[i])
          action.store(column.dst + shared.offsets[row + i * tiling.down][0], values[i]);
      }
      if (!are_all_plain) do_others(column, word, unit, row, rows, shared);
    }
  }

  SLICEKIT_DEVICE auto load(const Column& column, int64_t dst, int64_t src) const {
    if constexpr (Action::kSources > 1) {
      return action.load(column.sources, src);
    } else {
      return action.load(column.dst + dst, column.sources[0] + src);
    }
  }

  /// Fills the units of one step of `sweep` that lie wholly outside, and puts aside the cut ones.
  SLICEKIT_DEVICE void do_others(const Column& column, int word, int unit, int row, int rows,
                                 Shared& shared) const {
    const int end = std::min(row + Action::kInFlight * tiling.down, rows);
    SLICEKIT_ROLLED
    for (; row < end; row += tiling.down) {
      const Span plain = shared.plain[row];
      const Span present = shared.present[row];
      if (present.misses(word, kWords)) continue;
      if (column.inside == Action::kSources && plain.covers(word, kWords)) continue;
      const bool is_outside = !is_folded() && (column.inside == 0 || plain.begin >= plain.end ||
                                               plain.misses(word, kWords));
      if (is_outside && present.covers(word, kWords)) {
        if constexpr (Action::kFills)
          write_fill<typename Action::Unit>(tiling.fill, column.dst + shared.offsets[row][0]);
      } else if (tiling.has_holes || tiling.has_window || !present.covers(word, kWords)) {
        shared.edges[add_shared(shared.edge_count, 1)] =
            static_cast<std::uint16_t>(row * kThreads + unit);
      }
    }
  }

  SLICEKIT_DEVICE void do_word(int row, int word, const Shared& shared) const {
    const Span present = shared.present[row];
    if (!present.covers(word, 1)) return;
    byte* dst = tiling.dst + shared.offsets[row][0] + (Action::kShifts ? word : 0);
    const byte* src = tiling.src + shared.offsets[row][1] + (Action::kShifts ? word : 0);
    bool is_inside = is_folded() || shared.plain[row].covers(word, 1);
    if constexpr (!Action::kShifts) {
      const Batch<1> column(tiling.addressing, tiling.columns, word);
      dst += column.dst[0];
      src += column.src[0];
      is_inside &= column.is_inside[0];
    }
    if (is_folded()) {
      const int64_t start = shared.starts[row];
      const int element = tiling.words_in_element.quotient(word - present.begin);
      const int64_t moved =
          (window().bounds.position(start, element) - start - element) * window().stride;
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

/// All the axes as one space.
struct Words {
  explicit Words(const Work& work)
      : dst(work.dst), src(work.src), fill(work.fill), addressing(work) {
    space = addressing.add(work, work.axes);
  }

  byte* dst;
  const byte* src;
  Constant fill;
  Space space;
  Addressing addressing;
};

/// For rows of one word, which have nothing to share: a thread resolves its own.
template <class Action, int kCount = 4>
struct Direct {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const Batch<kCount> found(words.addressing, words.space, block * kCount * kThreads + thread);
    typename Action::Value values[kCount];
    for (int i = 0; i < kCount; ++i) {
      if (found.is_inside[i])
        values[i] = action.load(words.dst + found.dst[i], words.src + found.src[i]);
    }
    for (int i = 0; i < kCount; ++i) {
      if (found.is_inside[i]) action.store(words.dst + found.dst[i], values[i]);
    }
    if constexpr (Action::kFills) {
      for (int i = 0; i < kCount && words.fill.size > 0; ++i) {
        if (found.is_present[i] && !found.is_inside[i])
          write_fill<typename Action::Unit>(words.fill, words.dst + found.dst[i]);
      }
    }
  }

  Action action;
  Words words;
};

/// True if `Direct` suits the work: its rows are single words, or it is too small to notice.
inline bool is_direct(const Work& work, const Partition& partition) {
  return partition.column_count() <= tune("DIRECT", 1) || work.count() <= 4 * kThreads;
}

template <class Action>
void run_words(const Work& work, const Partition& partition, const Action& action) {
  if (!is_direct(work, partition)) return run_tiles(work, partition, action);
  launch(ceil_div(work.count(), 4 * kThreads), Direct<Action>{action, Words(work)});
}

}  // namespace slicekit::cuda
