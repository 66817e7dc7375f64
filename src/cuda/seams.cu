// Finds the keys at which rounds begin, without listing any: a radix selection. Each pass over the
// writes counts one more digit of the keys that begin as a seam's does.
#include "cuda/key_batch.hpp"
#include "cuda/methods.hpp"

namespace slicekit::cuda {
namespace {

constexpr int kDigitBits = 8;
static_assert(1 << kDigitBits == kThreads, "each digit has a thread");

/// Neighbouring writes mostly have the same digit, so each lane of a warp has its own counter.
constexpr int kCountersForDigit = 32;
constexpr int64_t kCountersForSeam = int64_t{kThreads} * kCountersForDigit;

/// The seams' keys are known above bit `high`, and the digit ends at bit `low`.
struct DigitPass {
  SLICEKIT_DEVICE std::uint64_t prefix_of(int64_t seam) const {
    return read<std::uint64_t>(&seams[seam].key) >> high;
  }

  /// Seams that have the same prefix share the counters of the first. Null if none has it.
  SLICEKIT_DEVICE Counter* counters_of(std::uint64_t prefix, int digit) const {
    int64_t first = 0;
    for (int64_t last = seam_count - 1; first < last;) {
      const int64_t middle = (first + last) / 2;
      prefix_of(middle) < prefix ? first = middle + 1 : last = middle;
    }
    if (prefix_of(first) != prefix) return nullptr;
    return counters + first * kCountersForSeam + digit * kCountersForDigit;
  }

  Seam* seams;
  int64_t seam_count;
  Counter* counters;
  int high;
  int low;
};

struct CountDigits : DigitPass {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    for (const std::uint64_t key : keys_of(keys, block, thread)) {
      const auto digit = static_cast<int>(key >> low & ((1 << (high - low)) - 1));
      if (Counter* found = counters_of(key >> high, digit))
        atomic_add<Counter>(found + thread % kCountersForDigit, 1);
    }
  }

  Keys keys;
};

/// A block takes a seam. It changes only bits of the key that the other blocks do not look at.
struct ChooseDigits : DigitPass {
  struct Shared {};

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& /*shared*/) const {
    Seam* seam = seams + block.number();
    Block::Local<int64_t> ranks;  // Among the keys that have the seam's prefix.
    Block::Local<int64_t> counts;
    Block::Local<int64_t> before;
    block.each_thread([&](int digit) {
      ranks[digit] = (block.number() + 1) * round - read<int64_t>(&seam->keys_before);
      before[digit] = counts[digit] = sum(counters_of(prefix_of(block.number()), digit));
    });
    block.scan(before);
    block.each_thread([&](int digit) {
      if (ranks[digit] < before[digit] || ranks[digit] >= before[digit] + counts[digit]) return;
      write(&seam->key, read<std::uint64_t>(&seam->key) | static_cast<std::uint64_t>(digit) << low);
      write(&seam->keys_before, read<int64_t>(&seam->keys_before) + before[digit]);
    });
  }

  static SLICEKIT_DEVICE int64_t sum(const Counter* lanes) {
    Counter total = 0;
    for (int lane = 0; lane < kCountersForDigit; ++lane) total += read<Counter>(lanes + lane);
    return static_cast<int64_t>(total);
  }

  int64_t round;
};

}  // namespace

Buffer<Seam> find_seams(const Keys& keys, int64_t round) {
  const int64_t count = ceil_div(keys.format.writes, round) - 1;
  const Buffer<Seam> seams(count);
  const Buffer<Counter> counters(count * kCountersForSeam);
  clear(seams.data(), count * int64_t{sizeof(Seam)});
  for (int high = keys.format.bits(); high > 0; high -= kDigitBits) {
    const DigitPass pass{seams.data(), count, counters.data(), high,
                         std::max(high - kDigitBits, 0)};
    clear(pass.counters, count * kCountersForSeam * int64_t{sizeof(Counter)});
    launch(keys.blocks(), CountDigits{pass, keys});
    launch(count, ChooseDigits{pass, round});
  }
  return seams;
}

}  // namespace slicekit::cuda
