// Lists the keys of a call's writes, and sorts them by target. The elements of windows can be far
// more than the index has entries, so they are taken in rounds, each for one range of targets.
#include "cuda/keys.hpp"
#include "cuda/methods.hpp"
#include "cuda/resolver.hpp"
#include "cuda/sort.hpp"

namespace slicekit::cuda {
namespace {

struct KeyLister {
  static constexpr int kBatch = 4;
  static constexpr int64_t kWritesInBlock = kBatch * kThreads;
  using Found = std::array<std::uint64_t, kBatch>;

  /// What lies past the last write is like one that is dropped.
  SLICEKIT_DEVICE Found keys_of(int64_t block, int thread) const {
    const Batch<kBatch> batch(keys.addressing, keys.space, block * kWritesInBlock + thread);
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

/// What a pass over all the writes finds out about a range of keys.
struct Survey {
  using Number = unsigned long long;  // The type that CUDA's atomics take.

  Number count;
  Number highest;      ///< Target in the range.
  Number before_last;  ///< How far the first target after the range lies before `targets`.
};

/// Surveys the keys from `begin` to `end`, and lists as many as there is room for, in no order.
struct ListRange : KeyLister {
  struct Shared {
    int64_t first;
  };

  /// Looking first spares the atomic operation, unless targets come in their order.
  static SLICEKIT_DEVICE void raise_to(Survey::Number* held, Survey::Number value) {
    if (read<Survey::Number>(held) < value) atomic_max(held, value);
  }

  SLICEKIT_DEVICE bool is_wanted(std::uint64_t key) const { return key >= begin && key < end; }

  SLICEKIT_DEVICE int note(const Found& found) const {
    const KeyFormat& format = keys.format;
    int wanted = 0;
    int64_t highest = 0;
    int64_t next = format.targets;
    for (const std::uint64_t key : found) {
      if (key >= end) next = std::min(next, format.target_of(key));
      if (is_wanted(key)) highest = std::max(highest, format.target_of(key));
      wanted += is_wanted(key);
    }
    raise_to(&survey->highest, highest);
    raise_to(&survey->before_last, format.targets - next);
    return wanted;
  }

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    Block::Local<Found> found;
    Block::Local<int> places;
    block.each_thread([&](int thread) {
      found[thread] = keys_of(first_block + block.number(), thread);
      places[thread] = note(found[thread]);
    });
    const int total = block.scan(places);
    if (total == 0) return;
    block.each_thread([&](int thread) {
      if (thread == 0) shared.first = atomic_add<Survey::Number>(&survey->count, total);
    });
    block.each_thread([&](int thread) {
      int64_t place = shared.first + places[thread];
      for (const std::uint64_t key : found[thread]) {
        if (is_wanted(key) && place < room) write(listed + place++, key);
      }
    });
  }

  Survey* survey;
  int64_t room;
  std::uint64_t begin;
  std::uint64_t end;
  int64_t first_block;
};

class Rounds {
 public:
  Rounds(const Work& work, int64_t room, UseKeys use)
      : keys_(work),
        columns_(work.count() / keys_.format.writes),
        room_(room),
        use_(use),
        halves_(2 * room) {}

  /// A range of targets that has too many keys is tried again narrower.
  void run() const {
    const KeyFormat& format = keys_.format;
    for (int64_t first = 0, width = fitted(format.targets, format.writes);
         first < format.targets;) {
      width = std::min(width, format.targets - first);
      const Survey found =
          list(format.key(first, 0), format.key(first + width, 0), 0, format.writes);
      const auto count = static_cast<int64_t>(found.count);
      if (count > room_ && width > 1) {
        width = fitted(static_cast<int64_t>(found.highest) + 1 - first, count);
        continue;
      }
      if (!(count > room_ ? run_one_target(first, count) : use_listed({nullptr, count}))) return;
      first = format.targets - static_cast<int64_t>(found.before_last);
      width = fitted(width, count);
    }
  }

 private:
  /// How many targets would fill three quarters of the room, if `width` of them have `count` keys.
  int64_t fitted(int64_t width, int64_t count) const {
    const double share = std::min(0.75 * room_ / std::max<int64_t>(count, 1), 4.0);
    return static_cast<int64_t>(std::clamp<double>(share * width, 1, keys_.format.targets));
  }

  /// It looks for the keys among `count` writes from `first` on, and waits.
  Survey list(std::uint64_t begin, std::uint64_t end, int64_t first, int64_t count) const {
    const int64_t first_block = first / ListRange::kWritesInBlock;
    const ListRange kernel{{halves_.data(), keys_}, survey_.data(), room_, begin, end, first_block};
    clear(kernel.survey, sizeof(Survey));
    launch(ceil_div(first + count, ListRange::kWritesInBlock) - first_block, kernel);
    Survey found{};
    copy_and_wait(&found, kernel.survey, sizeof(Survey));
    return found;
  }

  bool use_listed(SortedKeys round) const {
    if (round.count == 0) return true;
    const int bits = keys_.format.write_bits + keys_.format.target_bits;
    round.keys = sort_keys(halves_.data(), halves_.data() + room_, round.count, 0, bits);
    return use_(round);
  }

  /// Its `count` writes are taken by ranges of their numbers.
  bool run_one_target(int64_t target, int64_t count) const {
    const KeyFormat& format = keys_.format;
    const Buffer<byte> totals(columns_ * kLargestTotal);
    for (int64_t first = 0, done = 0; done < count && first < format.writes; first += room_) {
      const std::uint64_t begin = format.key(target, first);
      const int64_t writes = std::min(room_, format.writes - first);
      const auto found = static_cast<int64_t>(list(begin, begin + writes, first, writes).count);
      if (!use_listed({nullptr, found, totals.data(), done > 0, done + found < count}))
        return false;
      done += found;
    }
    return true;
  }

  Keys keys_;
  int64_t columns_;
  int64_t room_;
  UseKeys use_;
  Buffer<std::uint64_t> halves_;
  Buffer<Survey> survey_{1};
};

}  // namespace

void sort_writes(const Work& work, bool is_sorted, UseKeys use) {
  const Keys keys(work);
  const int64_t room = most_keys(work);
  if (keys.format.writes > room && !is_capturing(StreamScope::current()))
    return Rounds(work, room, use).run();
  const KeyFormat& format = keys.format;
  const Buffer<std::uint64_t> halves((is_sorted ? 1 : 2) * format.writes);
  const ListAll kernel{{halves.data(), keys}};
  launch(ceil_div(format.writes, ListAll::kWritesInBlock), kernel);
  use({is_sorted ? kernel.listed
                 : sort_keys(kernel.listed, kernel.listed + format.writes, format.writes,
                             format.write_bits, format.target_bits),
       format.writes});
}

}  // namespace slicekit::cuda
