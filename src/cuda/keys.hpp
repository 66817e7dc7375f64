#pragma once

#include "cuda/addressing.hpp"

// Names the targets of a write, so that repeated ones can be found.
namespace slicekit::cuda {

/// Bytes from the destination's origin to its lowest and its highest word.
struct Reach {
  int64_t lowest = 0;
  int64_t highest = 0;
};

Reach reach_of(const Work& work, std::span<const Axis> axes);

/// The iterations of the axes that `may_repeat` are the writes. A write's key is its target's
/// number in the high bits, and its own number in the low ones.
struct KeyFormat {
  explicit KeyFormat(const Work& work);

  constexpr std::uint64_t key(std::uint64_t target, int64_t write) const {
    return target << write_bits | write;
  }
  constexpr int64_t target_of(std::uint64_t key) const {
    return static_cast<int64_t>(key >> write_bits);
  }
  constexpr int64_t write_of(std::uint64_t key) const {
    return static_cast<int64_t>(key & ((std::uint64_t{1} << write_bits) - 1));
  }

  int64_t writes = 1;
  int64_t targets;  ///< It also stands for the target of a write that is dropped.
  int64_t lowest;   ///< Target zero's offset in the destination.
  int64_t spacing;  ///< Bytes from each target to the next.
  int write_bits;
  int target_bits;
};

/// How many keys may be kept at once. The elements of windows can be far more.
int64_t most_keys(const Work& work);

/// The keys of some writes, on the GPU. They include all the writes to each target that they name,
/// unless they are one of several rounds for a single target.
struct SortedKeys {
  const std::uint64_t* keys;
  int64_t count;
  /// The target's total so far, for each column. It is read first if `resumes`, and is written
  /// instead of the target if `pauses`.
  byte* open_totals = nullptr;
  bool resumes = false;
  bool pauses = false;
};

/// No reducer's total is larger.
inline constexpr int64_t kLargestTotal = 64;

/// A hash below 2^63. The low bits of a product depend only on the low bits of the target, which
/// are the same for a whole column of a matrix, so the high bits are folded into them.
constexpr int64_t hash_of(std::uint64_t target) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const auto folded = [](std::uint64_t bits) { return bits ^ bits >> 32; };
  return static_cast<int64_t>(folded(folded(folded(target) * kGoldenRatio) * kGoldenRatio) >> 1);
}

/// The writes as a space whose destination is the target's number, less `first_target`.
struct Keys {
  explicit Keys(const Work& work);

  KeyFormat format;
  int64_t first_target;
  Space space;
  Addressing addressing;
};

}  // namespace slicekit::cuda
