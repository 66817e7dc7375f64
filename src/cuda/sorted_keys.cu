// Lists the keys of a call's writes, and sorts them by target. The elements of windows can be far
// more than the index has entries, so they are taken in rounds, each for one range of targets.
#include "cuda/keys.hpp"
#include "cuda/methods.hpp"
#include "cuda/resolver.hpp"
#include "cuda/sort.hpp"

namespace slicekit::cuda {
namespace {

/// A round has enough keys to keep the GPU busy for far longer than its wait takes.
constexpr int64_t kKeysForMultiprocessor = int64_t{1} << 17;

struct KeyLister {
  static constexpr int kBatch = 4;
  using Found = std::array<std::uint64_t, kBatch>;

  int64_t block_count() const { return ceil_div(keys.format.writes, kBatch * kThreads); }

  /// What lies past the last write is like one that is dropped.
  SLICEKIT_DEVICE Found keys_of(int64_t block, int thread) const {
    const Batch<kBatch> batch(keys.addressing, keys.space, block * kBatch * kThreads + thread);
    Found found;
    for (int i = 0; i < kBatch; ++i) {
      found[i] = keys.format.key(
          batch.is_inside[i] ? batch.dst[i] - keys.first_target : keys.format.targets,
          batch.is_present[i] ? batch.first + i * kThreads : 0);
    }
    return found;
  }

  std::uint64_t* listed;
  Keys keys;
};

struct ListAll : KeyLister {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const Found found = keys_of(block, thread);
    for (int i = 0; i < kBatch; ++i) {
      const int64_t number = (block * kBatch + i) * kThreads + thread;
      if (number < keys.format.writes) write(listed + number, found[i]);
    }
  }
};

/// Counts the keys of some targets, and lists as many as there is room for, in no order.
struct ListRange : KeyLister {
  using Count = unsigned long long;  // The type that CUDA's atomics take.

  struct Shared {
    int64_t first;
  };

  SLICEKIT_DEVICE bool is_wanted(std::uint64_t key) const {
    const int64_t target = keys.format.target_of(key);
    return target >= begin && target < end;
  }

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    Block::Local<Found> found;
    Block::Local<int> places;
    block.each_thread([&](int thread) {
      found[thread] = keys_of(block.number(), thread);
      places[thread] = 0;
      for (const std::uint64_t key : found[thread]) places[thread] += is_wanted(key);
    });
    const int total = block.scan(places);
    if (total == 0) return;
    block.each_thread([&](int thread) {
      if (thread == 0) shared.first = static_cast<int64_t>(atomic_add<Count>(count, total));
    });
    block.each_thread([&](int thread) {
      int64_t place = shared.first + places[thread];
      for (const std::uint64_t key : found[thread]) {
        if (is_wanted(key) && place < room) write(listed + place++, key);
      }
    });
  }

  int64_t* count;
  int64_t room;
  int64_t begin;
  int64_t end;
};

/// It waits.
int64_t list_range(const ListRange& kernel) {
  clear(kernel.count, sizeof(int64_t));
  launch(kernel.block_count(), kernel);
  int64_t count = 0;
  copy_and_wait(&count, kernel.count, sizeof(count));
  return count;
}

int64_t keys_in_round(const Work& work) {
  const int64_t writes = KeyFormat(work).writes;
  return std::max(writes / work.window_elements, kKeysForMultiprocessor * multiprocessors());
}

/// A range with too many keys is tried again narrower. Only one target's keys must be together.
void sort_in_rounds(const Keys& keys, int64_t room, UseKeys use) {
  const KeyFormat& format = keys.format;
  const Buffer<int64_t> counter(1);
  Buffer<std::uint64_t> halves(2 * room);
  // The part of `width` targets that would fill three quarters of the room, were they all alike.
  const auto fitted = [&](int64_t width, int64_t count) {
    const double share =
        std::min(0.75 * static_cast<double>(room) / std::max<int64_t>(count, 1), 4.0);
    return std::max<int64_t>(static_cast<int64_t>(std::min<double>(share * width, format.targets)),
                             1);
  };
  for (int64_t begin = 0, width = fitted(format.targets, format.writes); begin < format.targets;) {
    width = std::min(width, format.targets - begin);
    std::uint64_t* listed = halves.data();
    const int64_t count = list_range({{listed, keys}, counter.data(), room, begin, begin + width});
    if (count <= room) {
      const int bits = format.write_bits + format.target_bits;
      if (count > 0 && !use({sort_keys(listed, listed + room, count, 0, bits), count})) return;
      begin += width;
    } else if (width == 1) {
      halves = Buffer<std::uint64_t>(2 * (room = count));
    }
    width = fitted(width, count);
  }
}

}  // namespace

bool needs_rounds(const Work& work) {
  return work.window_elements > 1 && KeyFormat(work).writes > keys_in_round(work) &&
         !is_capturing(StreamScope::current());
}

void sort_writes(const Work& work, bool is_sorted, UseKeys use) {
  const Keys keys(work);
  if (needs_rounds(work)) return sort_in_rounds(keys, keys_in_round(work), use);
  const KeyFormat& format = keys.format;
  const Buffer<std::uint64_t> halves((is_sorted ? 1 : 2) * format.writes);
  const ListAll kernel{{halves.data(), keys}};
  launch(kernel.block_count(), kernel);
  use({is_sorted ? kernel.listed
                 : sort_keys(kernel.listed, kernel.listed + format.writes, format.writes,
                             format.write_bits, format.target_bits),
       format.writes});
}

}  // namespace slicekit::cuda
