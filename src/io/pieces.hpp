#pragma once

#include <span>

#include "plan/nest.hpp"

// A read from a file as pieces of one form, each of which lies close together in the file. The
// sources of the loops and offsets here are positions in the file.
namespace slicekit::io {

/// Reading through a shorter gap costs less than another system call. A row of this size or more is
/// therefore never read unless it is wanted.
inline constexpr int64_t kShortestSkip = KiB;

/// The most that is read at once. It stays in the second cache while it is rearranged.
inline constexpr int64_t kLongestRead = 512 * KiB;

/// For each iteration of `outer`, each entry and each iteration of `inner`, one piece.
struct Pieces {
  int64_t count() const { return iterations(outer) * std::ssize(entries) * iterations(inner); }

  /// True if a piece is a single run, which can be read straight into the result.
  bool are_runs() const { return piece.size() == 1 && piece[0].dst == 1 && piece[0].src == 1; }

  /// Such runs are not merged, because that would copy them twice.
  bool are_long_runs() const { return are_runs() && span >= 8 * KiB; }

  /// What copies one piece, from and to `base`.
  Nest nest_at(byte* base) const {
    Nest nest(base, base, {DType::UInt8, DType::UInt8});
    simplify(nest, piece);
    return nest;
  }

  /// Calls `visit(offsets)` for pieces `begin` to `end`, as nearly as may be in the file's order,
  /// until it returns false.
  template <class Visit>
  void for_each_while(int64_t begin, int64_t end, const Visit& visit) const {
    const int64_t steps = iterations(inner);
    Odometer far(outer, begin / steps / std::ssize(entries));
    Odometer near(inner, begin % steps);
    size_t entry = begin / steps % entries.size();
    for (int64_t step = begin % steps; begin < end; ++begin) {
      const Offsets piece{first.dst + far.offsets().dst + entries[entry].dst + near.offsets().dst,
                          first.src + far.offsets().src + entries[entry].src + near.offsets().src};
      if (!visit(piece)) return;
      near.advance();
      if (++step < steps) continue;
      step = 0;
      if (++entry < entries.size()) continue;
      entry = 0;
      far.advance();
    }
  }

  Offsets first;
  Loops outer;
  std::span<const Offsets> entries;
  Loops inner;
  Loops piece;       ///< Over bytes.
  int64_t span = 1;  ///< Bytes of the file from a piece's first to its last.
};

/// Cuts words of `word` bytes, under `loops` and at each of `entries`, which are read best if they
/// are sorted by their source. Calls `visit` once, or twice if the last piece along some loop is
/// shorter.
void cut_into_pieces(Offsets first, const Loops& loops, int64_t word,
                     std::span<const Offsets> entries, FunctionRef<void(const Pieces&)> visit);

}  // namespace slicekit::io
