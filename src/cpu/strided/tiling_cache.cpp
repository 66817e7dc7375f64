#include "cpu/strided/tiling_cache.hpp"

#include <array>

#include "cpu/targets.hpp"

namespace slicekit::cpu {
namespace {

constexpr int kSlots = 8;
constexpr int kMostLoops = 8;
constexpr int64_t kMostBytes = 256 * KiB;

struct Slot {
  bool holds(const Nest& nest) const {
    return word == nest.word && depth == nest.loops.size() && operation == nest.operation &&
           target_changes == simd_target_changes &&
           std::equal(nest.loops.begin(), nest.loops.end(), loops);
  }

  void note(const Nest& nest) {
    word = nest.word;
    depth = nest.loops.size();
    operation = nest.operation;
    target_changes = simd_target_changes;
    std::ranges::copy(nest.loops, loops);
    is_prepared = false;
  }

  int64_t word = 0;
  int depth = 0;
  int target_changes = 0;
  Operation operation{DType::Bool, DType::Bool};
  Loop loops[kMostLoops];
  bool is_prepared = false;
  Deferred<Tiling> tiling;
};

}  // namespace

bool may_be_kept(const Nest& nest) {
  return nest.loops.size() <= kMostLoops && nest.bytes_written() <= kMostBytes;
}

const Kernel& row_kernel(const Nest& nest) {
  const Loop cols{KiB, nest.loops.back().dst, nest.loops.back().src};
  thread_local std::array<Slot, 4> slots;
  for (const Slot& slot : slots) {
    if (slot.word == nest.word && slot.loops[0] == cols &&
        slot.target_changes == simd_target_changes)
      return slot.tiling->kernel();
  }
  thread_local size_t made = 0;
  Slot& slot = slots[made++ % slots.size()];
  Nest row(nullptr, nullptr, nest.operation);
  row.word = nest.word;
  row.loops.push_back(cols);
  slot.note(row);
  return slot.tiling.emplace(row, TilingOptions{.is_kept = true}).kernel();
}

const Tiling* cached_tiling(const Nest& nest) {
  if (!may_be_kept(nest)) return nullptr;
  std::uint64_t hash = nest.word;
  for (const Loop& loop : nest.loops) hash = hash * 31 + loop.count + loop.dst * 3 + loop.src * 7;
  thread_local std::array<Slot, kSlots> slots;
  Slot& slot = slots[(hash * 0x9e3779b97f4a7c15 >> 32) % kSlots];
  if (!slot.holds(nest)) {
    slot.note(nest);
    return nullptr;
  }
  if (!std::exchange(slot.is_prepared, true))
    slot.tiling.emplace(nest, TilingOptions{.is_kept = true});
  return &*slot.tiling;
}

}  // namespace slicekit::cpu
