#pragma once

#include <cstdint>

#include "plan/loops.hpp"

namespace slicekit {

/// A few words, in the order in which they are written: one period of something that repeats.
struct Pattern {
  static constexpr int kCapacity = 64;

  /// Sets the pattern to the iterations of `loops` from number `first` on, which must fit.
  void assign(const Loops& loops, int first);

  /// Makes it as many periods as `loop` has iterations, which must fit.
  void repeat(Loop loop);

  int count = 0;
  int64_t dst[kCapacity];
  int64_t src[kCapacity];
};

/// What a device's byte shuffle can do.
struct ShuffleUnit {
  int bytes = 0;        ///< In a vector that it can permute freely; zero if there is none.
  bool masked = false;  ///< Its loads and stores can leave out single bytes.
};

/// One step that moves several periods of a pattern: a few vectors are loaded and permuted, and the
/// pieces are stored as one vector. Channel flips, reversal, steps and interleaving are all this.
struct Shuffle {
  static constexpr int kMaxLoads = 8;
  static constexpr int kMaxBytes = 64;
  static constexpr std::uint8_t kUnused = 0x80;

  int loads;
  int periods;  ///< Moved by one step.
  /// Periods that must lie ahead, a step's own included, for unmasked vectors to stay inside them.
  int reach;
  int64_t store_offset;
  int64_t load_offset[kMaxLoads];
  /// For each byte stored, the byte of this load that supplies it.
  std::uint8_t control[kMaxLoads][kMaxBytes];
  /// The first period that needs each byte. Comparing with a count of periods gives the masks.
  std::uint8_t load_period[kMaxLoads][kMaxBytes];
  std::uint8_t store_period[kMaxBytes];
};

/// `pattern`, of words of `word` bytes, repeated by `repeat`.
struct ShuffleJob {
  const Pattern& pattern;
  int64_t word;
  Loop repeat;
  int64_t total_words;  ///< That the shuffle will move, in all its uses.
  bool may_zero_gaps;   ///< The destination's bytes between the words may be set to zero.
};

/// Returns false if the unit cannot do the job, or if planning and doing it would be no faster than
/// moving word by word.
bool plan_shuffle(const ShuffleJob& job, ShuffleUnit unit, Shuffle& shuffle);

}  // namespace slicekit
