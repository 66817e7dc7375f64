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
  constexpr int bits() const { return write_bits + target_bits; }

  int64_t writes = 1;
  int64_t targets;  ///< It also stands for the target of a write that is dropped.
  int64_t lowest;   ///< Target zero's offset in the destination.
  int64_t spacing;  ///< Bytes from each target to the next.
  int write_bits;
  int target_bits;
};

using Counter = unsigned long long;  // The type that CUDA's atomics take.

/// Where one round of sorted keys ends and the next begins. It lies in the GPU's memory.
struct Seam {
  std::uint64_t key;    ///< The first of the next round.
  int64_t keys_before;  ///< How many are known to be lower, while `key` is being found.
  int64_t open_target;  ///< One more than the target that has writes in both rounds, or zero.
};

/// What a round leaves for the next.
struct Handover {
  Seam* seam = nullptr;    ///< Null before the first round, and after the last.
  byte* totals = nullptr;  ///< Of the open target so far, `kLargestTotal` bytes for each column.
};

/// The keys of one round's writes, on the GPU. Only the first and the last of the targets that they
/// name can have writes in other rounds too.
struct SortedKeys {
  const std::uint64_t* keys;
  int64_t count;
  Handover before{};
  Handover after{};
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

/// A kernel that goes through the writes takes so many at a time.
inline constexpr int kWritesInThread = 4;
inline constexpr int64_t kWritesInBlock = int64_t{kWritesInThread} * kThreads;

/// The writes as a space whose destination is the target's number, less `first_target`.
struct Keys {
  explicit Keys(const Work& work);

  constexpr int64_t blocks() const { return ceil_div(format.writes, kWritesInBlock); }

  KeyFormat format;
  int64_t most_kept;  ///< How many may be in memory at once. Only windows have more.
  int64_t first_target;
  Space space;
  Addressing addressing;
};

}  // namespace slicekit::cuda
