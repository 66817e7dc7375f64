// Sums whose targets repeat, by atomic additions.
#include <cmath>

#include "cuda/direct.hpp"
#include "cuda/keys.hpp"
#include "cuda/methods.hpp"

namespace slicekit::cuda {
namespace {

constexpr int64_t kBinBytes = 32 * KiB;

/// A subnormal number is less than half of the last bit of anything this large.
constexpr float kSafe = 0x1p-100F;
constexpr float kSmallestNormal = 0x1p-126F;

constexpr float magnitude(float value) { return value < 0 ? -value : value; }
constexpr float flush(float value) { return magnitude(value) < kSmallestNormal ? 0 : value; }

/// True for a number that is not zero, but less than `kSafe`. Only such a sum can have lost
/// anything.
constexpr bool is_tiny(float value) {
  return (std::bit_cast<std::uint32_t>(value) << 1) - 1 <
         (std::bit_cast<std::uint32_t>(+kSafe) << 1) - 1;
}

/// Adds back what an atomic addition of `value` to `old` has flushed to zero.
SLICEKIT_OUTLINED void restore_subnormal(byte* dst, float old, float value) {
  const float lost = (old + value) - flush(flush(old) + flush(value));
  if (lost == 0) return;
  for (std::uint32_t expected = 0;;) {
    const auto sum = std::bit_cast<std::uint32_t>(std::bit_cast<float>(expected) + lost);
    const std::uint32_t found = compare_and_swap(dst, expected, sum);
    if (found == expected) return;
    expected = found;
  }
}

template <class T, int kCount>
struct Add : WordAction<Lanes<T, kCount>, 4>, ConstantOrSource {
  using Value = Lanes<T, kCount>;

  using ConstantOrSource::ConstantOrSource;

  SLICEKIT_DEVICE Value load(const byte* /*dst*/, const byte* src) const {
    return constant_or_read<Value>(src);
  }

  /// Only an addition whose old value is asked for makes the thread wait.
  SLICEKIT_DEVICE void store(byte* dst, const Value& value) const {
    if constexpr (std::is_same_v<T, float>) {
      float least = std::fabs(value[0]);
      for (int i = 1; i < kCount; ++i) least = std::fmin(least, std::fabs(value[i]));
      if (least < kSafe) {
        const Value old = atomic_add(dst, value);
        bool has_lost = false;
        for (int i = 0; i < kCount; ++i) has_lost |= is_tiny(old[i] + value[i]);
        for (int i = 0; i < kCount && has_lost; ++i) {
          if (is_tiny(old[i] + value[i])) restore_subnormal(dst + 4 * i, old[i], value[i]);
        }
        return;
      }
    }
    atomic_add(dst, value);
  }
};

/// Many values for few targets: each block sums its share in shared memory, and adds the totals.
template <class T>
struct Bins {
  static constexpr int kBatch = 4;

  /// Adding it changes nothing, not even the sign of a zero.
  static constexpr T kEmpty = std::is_integral_v<T> ? T{0} : -T{0};

  struct Shared {
    T bins[kBinBytes / sizeof(T)];
  };

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    block.each_thread([&](int thread) {
      for (int bin = thread; bin < count; bin += kThreads) shared.bins[bin] = kEmpty;
    });
    block.each_thread([&](int thread) {
      SLICEKIT_ROLLED
      for (int64_t first = block.number() * kBatch * kThreads + thread; first < words.space.count;
           first += block.count() * kBatch * kThreads) {
        gather(first, shared);
      }
    });
    block.each_thread([&](int thread) {
      for (int bin = thread; bin < count; bin += kThreads) {
        // An empty bin may lie outside the selection, where nothing may be written.
        if (std::bit_cast<WordOf<T>>(shared.bins[bin]) != std::bit_cast<WordOf<T>>(T{kEmpty}))
          add.store(words.dst + lowest + bin * int64_t{sizeof(T)}, {shared.bins[bin]});
      }
    });
  }

  SLICEKIT_DEVICE void gather(int64_t first, Shared& shared) const {
    const Batch<kBatch> found(words.lookups, words.space, first);
    T values[kBatch];
    for (int i = 0; i < kBatch; ++i) {
      if (found.is_inside[i]) values[i] = add.load(nullptr, words.src + found.src[i])[0];
    }
    for (int i = 0; i < kBatch; ++i) {
      const auto offset = static_cast<std::uint32_t>(found.dst[i] - lowest);
      if (found.is_inside[i]) add_shared(shared.bins[offset / sizeof(T)], values[i]);
    }
  }

  Add<T, 1> add;
  int64_t lowest;
  int count;
  Words words;
};

int64_t row_bytes(const Work& work) {
  return may_repeat(work.axes.back()) ? work.word : work.axes.back().loop.count * work.word;
}

template <class T>
bool try_bins(const Work& work) {
  const Reach reach = reach_of(work, work.axes);
  const int64_t bytes = reach.highest - reach.lowest + work.word;
  const int64_t bins = bytes / work.word;
  // Wide rows are added a sector at a time, and spread over the cache unless they are very few.
  const bool are_few = bytes <= (row_bytes(work) < 32 ? kBinBytes : 4 * KiB);
  if (!are_few || work.count() < 16 * bins) return false;
  const std::optional<Words> words = Words::of(work);
  if (!words) return false;
  const int64_t shares = ceil_div(work.count(), std::max<int64_t>(4 * bins, 8 * kThreads));
  launch(std::min<int64_t>(shares, kBlocksOnMultiprocessor * multiprocessors()),
         Bins<T>{Add<T, 1>(work), reach.lowest, static_cast<int>(bins), *words});
  return true;
}

template <class T>
void add_as(Work& work) {
  if (try_bins<T>(work)) return;
  if constexpr (std::is_same_v<T, float>) {
    work.widen(kWidestWord);
    if (work.word == kWidestWord)
      return run_tiles(work, Partition(work, work.word), Add<T, 4>(work));
  }
  run_words(work, Partition(work, work.word), Add<T, 1>(work));
}

}  // namespace

bool suits_atomics(const Work& work, bool is_deterministic) {
  const auto [dst, src, reduce] = work.operation;
  if (reduce != Reduce::Add || dst != src || dst.size() < 4) return false;
  return dst.kind() == DType::Kind::Integer ||
         (dst.kind() == DType::Kind::Floating && !is_deterministic);
}

void add_atomically(Work& work) {
  const bool is_integer = work.operation.dst.kind() == DType::Kind::Integer;
  if (work.word == 4) return is_integer ? add_as<unsigned>(work) : add_as<float>(work);
  is_integer ? add_as<unsigned long long>(work) : add_as<double>(work);
}

}  // namespace slicekit::cuda
