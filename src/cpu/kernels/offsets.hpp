#pragma once

#include <limits>

#include "index/bounds.hpp"

namespace slicekit::cpu {

/// In place of an entry's offset: none of its positions is inside.
inline constexpr int64_t kOutside = std::numeric_limits<int64_t>::min();

/// In place of an entry's offset: an edge cuts one of its windows.
inline constexpr int64_t kCut = kOutside + 1;

/// Turns the values of one term into offsets. Positions from `begin` up to `end` are inside: the
/// whole axis, or the part of it that one thread owns.
struct Locator {
  Bounds bounds;
  int64_t stride;
  int64_t begin;
  int64_t end;

  int64_t last_start() const { return end - bounds.size; }

  /// True if any position from `start`, as `Bounds::start_of` gives it, may be inside.
  [[gnu::always_inline]] bool touches(int64_t start) const {
    const bool is_folded = folds(bounds.mode) & ((start < 0) | (start > bounds.last_start()));
    return ((start > begin - bounds.size) & (start < end)) | is_folded;
  }
};

/// Adds each value's offset to `offsets`, or sets it if `is_first`, on the guess that all values
/// are starts that lie inside. Returns false, and leaves nothing of use, if the guess was wrong.
bool locate_inside(const Locator& locator, const int64_t* values, int64_t count, bool is_first,
                   int64_t* offsets);

/// Adds each value's offset to `offsets` by the mode's rules, or marks it `kOutside` or `kCut`.
/// Returns true if all that result are offsets.
bool locate(const Locator& locator, const int64_t* values, int64_t count, int64_t* offsets);

/// Adds `first + i * step` to each of `offsets` that is no mark, or sets them to that if
/// `is_first`.
void add_steps(int64_t first, int64_t step, int64_t count, bool is_first, int64_t* offsets);

/// Stores the segment that each of `count` positions from `first` on lies in. `offsets` are int64.
void find_segments(const byte* offsets, int64_t segments, int64_t first, int64_t count,
                   int64_t* numbers);

/// Sets a byte of `marks` to whether each offset is from `begin` up to `end`.
void mark_between(const int64_t* offsets, int64_t count, int64_t begin, int64_t end, byte* marks);

/// Stores where each run of equal offsets ends, and returns how many runs there are. `count` is
/// from 1 to `kLongestListed`.
int64_t find_runs(const int64_t* offsets, int64_t count, int64_t* ends);

/// True if no offset is below the one before it.
bool never_fall(const int64_t* offsets, int64_t count);

/// True if all of `count` contiguous int64 are from `lowest` to `highest`.
bool all_between(const byte* values, int64_t count, int64_t lowest, int64_t highest);

/// The same for one or more contiguous int32.
bool all_int32_between(const byte* values, int64_t count, int64_t lowest, int64_t highest);

}  // namespace slicekit::cpu
