#pragma once

#include "cuda/addressing.hpp"

// Cuts work into rows and columns, so that each offset is a row's plus a column's.
namespace slicekit::cuda {

/// Work on no more words takes only as long as its launch.
inline constexpr int64_t kFewWords = 16 * kThreads;

/// The most units in a tile that may need to be done word by word.
inline constexpr int kMostEdges = 4096;

/// The work's axes in two parts. A loop that both share is cut into pieces, of which the last may
/// be short.
struct Partition {
  /// `unit` is the bytes that a thread would like to write at once. The columns take no more than
  /// `most_axes` axes, unless the terms make them.
  Partition(const Work& work, int64_t unit, int most_axes = kMaxRank);

  int64_t column_count() const { return count_of(columns); }

  /// True if one side's columns follow each other in memory, a word apart.
  bool is_contiguous(const Work& work, int64_t Loop::* side) const;

  /// What every row's address in the destination is a multiple of.
  int64_t row_alignment(const Work& work) const;

  Axes rows;
  Axes columns;
  int64_t words_to_cut = 0;  ///< In all the pieces of the loop that was cut.
  int window = kNoWindow;    ///< The term of a window that the columns go along, and an edge cuts.
};

/// A partition as a kernel's parameter. A tile is `down` times `depth` rows of `across` units, and
/// a unit is the words that a thread moves at once.
struct Tiling {
  /// If `shifts`, each row's units start where its destination is aligned.
  Tiling(const Work& work, const Partition& partition, int words_in_unit, int in_flight,
         bool shifts);

  int64_t tile_count() const {
    return ceil_div(rows.count, down * depth.value()) * column_tiles.value();
  }

  byte* dst;
  const byte* src;
  Space rows;
  Space columns;
  Formula words_before;  ///< A row's piece, in the loop that was cut.
  int64_t words_to_cut;
  Divisor<int> across;
  Divisor<int> column_tiles;
  int down;            ///< Rows that a block's threads cover at once.
  Divisor<int> depth;  ///< Rows that each thread visits.
  bool has_window;     ///< As `Partition::window`; it is the array behind the others.
  bool is_folded;      ///< That window's mode folds.
  bool has_holes;      ///< A unit may have some words inside the array, and some outside.
  bool has_edges;
  Divisor<int> words_in_element;  ///< Of that window.
  Constant fill;
  Addressing addressing;
};

}  // namespace slicekit::cuda
