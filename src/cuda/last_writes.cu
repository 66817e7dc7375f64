// Finds the last write to each target, with a hash table that keeps the highest key for each.
// If there could be too many targets, the writes are taken in rounds. A round puts only its own
// targets into the table, and all later writes then raise the keys of those.
#include "cuda/keys.hpp"
#include "cuda/methods.hpp"
#include "cuda/resolver.hpp"

namespace slicekit::cuda {
namespace {

using Slot = Counter;

struct LastWrites {
  /// A slot holds a key plus one, so that zero is an empty one.
  SLICEKIT_DEVICE void insert(std::uint64_t target, int64_t write) const {
    const KeyFormat& format = keys.format;
    const Slot mine = format.key(target, write) + 1;
    // Where every target has a slot, neighbours stay together.
    int64_t at = slot_count.value() == format.targets
                     ? static_cast<int64_t>(target)
                     : slot_count.divide(hash_of(target)).remainder;
    for (;; at = at + 1 < slot_count.value() ? at + 1 : 0) {
      // Looking first spares a target that many writes share most of the atomic operations.
      Slot held = read<Slot>(slots + at);
      if (held == 0 && adds_targets) held = compare_and_swap<Slot>(slots + at, 0, mine);
      if (held == 0) return;
      if (format.target_of(held - 1) != static_cast<int64_t>(target)) continue;
      if (held < mine) atomic_max(slots + at, mine);
      return;
    }
  }

  SLICEKIT_DEVICE void insert_block(int64_t block, int thread) const {
    const Batch<kWritesInThread> found(keys.addressing, keys.space,
                                       block * kWritesInBlock + thread);
    for (int i = kWritesInThread - 1; i >= 0; --i) {
      if (found.is_inside[i]) insert(found.dst[i] - keys.first_target, found.first + i * kThreads);
    }
  }

  SLICEKIT_DEVICE void flag(int64_t at) const {
    const Slot held = at < slot_count.value() ? read<Slot>(slots + at) : 0;
    if (held != 0) write<std::uint8_t>(flags + keys.format.write_of(held - 1), 1);
  }

  Slot* slots;
  byte* flags;  ///< They follow the slots.
  Divisor<int64_t> slot_count;
  Keys keys;
  bool adds_targets = true;
};

struct Insert : LastWrites {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    insert_block(end_block - 1 - block, thread);
  }

  int64_t end_block;
};

struct Flag : LastWrites {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    flag(block * kThreads + thread);
  }
};

/// One block needs no launches to keep the steps apart.
struct AllSteps : LastWrites {
  struct Shared {};

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& /*shared*/) const {
    const int64_t count = slot_count.value();
    block.each_thread([&](int thread) {
      for (int64_t at = thread; at < count + ceil_div(keys.format.writes, 8); at += kThreads)
        write<Slot>(slots + at, 0);
    });
    block.each_thread([&](int thread) { insert_block(0, thread); });
    block.each_thread([&](int thread) {
      for (int64_t at = thread; at < count; at += kThreads) flag(at);
    });
  }
};

void insert_blocks(LastWrites table, int64_t begin, int64_t end, bool adds_targets) {
  table.adds_targets = adds_targets;
  if (begin < end) launch(end - begin, Insert{table, end});
}

/// A round has so many blocks of writes. The flags, which follow the slots, are cleared with the
/// first.
void flag_in_rounds(const LastWrites& table, int64_t round) {
  const int64_t blocks = table.keys.blocks();
  const int64_t slots = table.slot_count.value();
  for (int64_t first = 0; first < blocks; first += round) {
    const int64_t end = std::min(first + round, blocks);
    clear(table.slots, slots * int64_t{sizeof(Slot)} + (first == 0 ? table.keys.format.writes : 0));
    insert_blocks(table, first, end, true);
    insert_blocks(table, end, blocks, false);
    launch(ceil_div(slots, kThreads), Flag{table});
  }
}

void use_flags(Work& work, const byte* flags) {
  int64_t stride = 1;
  work.flags = flags;
  for (int i = work.axes.size() - 1; i >= 0; --i) {
    Axis& axis = work.axes[i];
    if (!may_repeat(axis)) continue;
    if (axis.is_table) work.flag_entries = {{axis.loop.count, 0, stride}};
    axis.flag = std::exchange(stride, stride * axis.loop.count);
  }
}

}  // namespace

std::shared_ptr<void> flag_last_writes(Work& work) {
  const Keys keys(work);
  const int64_t writes = keys.format.writes;
  const int64_t most_blocks = ceil_div(keys.most_kept, kWritesInBlock);
  const int64_t slots =
      std::min(keys.format.targets, 2 * std::min(writes, most_blocks * kWritesInBlock));
  const int64_t round = slots == keys.format.targets ? keys.blocks() : most_blocks;
  const Buffer<Slot> memory(slots + ceil_div(writes, 8));
  auto* flags = reinterpret_cast<byte*>(memory.data() + slots);
  const LastWrites table{memory.data(), flags, Divisor<int64_t>(slots), keys};
  keys.blocks() == 1 ? launch(1, AllSteps{table}) : flag_in_rounds(table, round);
  use_flags(work, flags);
  return memory.memory;
}

}  // namespace slicekit::cuda
