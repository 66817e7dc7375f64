// Lists the keys of a call's writes, and sorts them by target. The elements of windows can be far
// more than the index has entries, so they are taken in rounds, from the lowest keys up. The host
// knows how many keys each round has, and the GPU finds out which, so nothing waits.
#include "cuda/key_batch.hpp"
#include "cuda/methods.hpp"
#include "cuda/sort.hpp"

namespace slicekit::cuda {
namespace {

struct ListAll {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const KeyBatch found = keys_of(keys, block, thread);
    for (int i = 0; i < kWritesInThread; ++i) {
      if (found[i] != kNoKey)
        write(listed + block * kWritesInBlock + int64_t{i} * kThreads + thread, found[i]);
    }
  }

  std::uint64_t* listed;
  Keys keys;
};

/// Lists the keys between a round's seams, in no order. It has a block for each `kWritesInBlock` of
/// them, and those go through all the writes.
struct ListRound {
  struct Shared {
    int64_t first;
  };

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    const std::uint64_t begin = before ? read<std::uint64_t>(&before->key) : 0;
    const std::uint64_t end = after ? read<std::uint64_t>(&after->key) : +kNoKey;
    if (keys.format.target_of(begin) == keys.format.targets) return repeat(block, begin);
    SLICEKIT_ROLLED
    for (int64_t at = block.number(); at < keys.blocks(); at += block.count())
      list(block, at, [&](std::uint64_t key) { return key >= begin && key < end; }, shared);
  }

  /// Dropped writes sort last and do nothing, so any one stands for a whole round of them.
  SLICEKIT_DEVICE void repeat(const Block& block, std::uint64_t key) const {
    const int64_t first = block.number() * kWritesInBlock;
    block.each_thread([&](int thread) {
      for (int64_t at = first + thread; at < std::min(first + kWritesInBlock, size); at += kThreads)
        write(listed + at, key);
    });
  }

  template <class Predicate>
  SLICEKIT_DEVICE void list(const Block& block, int64_t at, const Predicate& is_wanted,
                            Shared& shared) const {
    Block::Local<KeyBatch> found;
    Block::Local<int> places;
    block.each_thread([&](int thread) {
      found[thread] = keys_of(keys, at, thread);
      places[thread] = 0;
      for (const std::uint64_t key : found[thread]) places[thread] += is_wanted(key);
    });
    const int total = block.scan(places);
    if (total == 0) return;
    block.each_thread([&](int thread) {
      if (thread == 0) shared.first = static_cast<int64_t>(atomic_add<Counter>(count, total));
    });
    block.each_thread([&](int thread) {
      int64_t place = shared.first + places[thread];
      for (const std::uint64_t key : found[thread]) {
        if (is_wanted(key)) write(listed + place++, key);
      }
    });
  }

  std::uint64_t* listed;
  int64_t size;
  Counter* count;  ///< Of the keys that are listed so far.
  const Seam* before;
  const Seam* after;
  Keys keys;
};

void sort_at_once(const Keys& keys, bool is_sorted, UseKeys use) {
  const KeyFormat& format = keys.format;
  const Buffer<std::uint64_t> halves((is_sorted ? 1 : 2) * format.writes);
  std::uint64_t* listed = halves.data();
  launch(keys.blocks(), ListAll{listed, keys});
  use({is_sorted ? listed
                 : sort_keys(listed, listed + format.writes, format.writes, format.write_bits,
                             format.target_bits),
       format.writes});
}

void sort_in_rounds(const Keys& keys, int64_t columns, UseKeys use) {
  const int64_t writes = keys.format.writes;
  const int64_t rounds = ceil_div(writes, keys.most_kept);
  const int64_t size = ceil_div(writes, rounds);
  const Buffer<Seam> seams = find_seams(keys, size);
  const Buffer<byte> totals((rounds - 1) * columns * kLargestTotal);
  const Buffer<std::uint64_t> halves(2 * size);
  const Buffer<Counter> counts(rounds);
  clear(counts.data(), rounds * int64_t{sizeof(Counter)});
  Handover before;
  for (int64_t round = 0; round < rounds; ++round) {
    Handover after;
    if (round + 1 < rounds)
      after = {seams.data() + round, totals.data() + round * columns * kLargestTotal};
    std::uint64_t* listed = halves.data();
    const int64_t count = std::min(size, writes - round * size);
    launch(ceil_div(count, kWritesInBlock),
           ListRound{listed, count, counts.data() + round, before.seam, after.seam, keys});
    if (!use(
            {sort_keys(listed, listed + size, count, 0, keys.format.bits()), count, before, after}))
      return;
    before = after;
  }
}

}  // namespace

void sort_writes(const Work& work, bool is_sorted, UseKeys use) {
  const Keys keys(work);
  keys.format.writes > keys.most_kept ? sort_in_rounds(keys, work.count() / keys.format.writes, use)
                                      : sort_at_once(keys, is_sorted, use);
}

}  // namespace slicekit::cuda
