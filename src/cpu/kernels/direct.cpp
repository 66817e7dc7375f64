#include "cpu/kernels/direct.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/reductions.hpp"
#include "cpu/kernels/move_word.hpp"

namespace slicekit::cpu {
namespace {

/// An axis longer than this is mostly outside the second cache, and its words are prefetched.
constexpr int64_t kCachedBytes = MiB;
constexpr int64_t kEntriesAhead = 128;

/// The values and the dense side are prefetched once for this many entries.
constexpr int64_t kGroup = 8;

template <class T>
struct AddWord {
  static constexpr int64_t kBytes = sizeof(T);

  [[gnu::always_inline]] void operator()(byte* dst, const byte* src) const {
    store(dst, combine<Reduce::Add>(load<T>(dst), load<T>(src)));
  }

  int64_t word;
};

template <Direction kDirection, class Value, class Apply>
class DirectLoop {
 public:
  [[gnu::always_inline]] explicit DirectLoop(DirectRun run) : run_(run) {}

  /// Runs whole groups from the first entry on, and returns where it stopped.
  template <bool kPrefetchesWords>
  [[gnu::always_inline]] int64_t run_groups() const {
    int64_t entry = 0;
    while (entry + kGroup + (kPrefetchesWords ? kEntriesAhead : 0) <= run_.count) {
      // Among scattered accesses the hardware loses track of these two streams.
      __builtin_prefetch(run_.values + (entry + 2 * kEntriesAhead) * sizeof(Value));
      for (int64_t i = 0; i < kGroup; i += kEntriesInLine)
        __builtin_prefetch(dense(entry + i + 2 * kEntriesAhead));
#pragma GCC unroll 8
      for (int64_t i = 0; i < kGroup; ++i, ++entry) {
        if (kPrefetchesWords) __builtin_prefetch(indexed(value_of(entry + kEntriesAhead)));
        if (!run_one(entry)) [[unlikely]]
          return entry;
      }
    }
    return entry;
  }

  [[gnu::always_inline]] bool run_one(int64_t entry) const {
    std::uint64_t value = value_of(entry);
    // Another thread may change the array, so the compiler must not load the value again.
    asm("" : "+r"(value));
    if (value > static_cast<std::uint64_t>(run_.last_start)) return false;
    if constexpr (kDirection == Direction::Read) {
      Apply{run_.word}(dense(entry), indexed(value));
    } else {
      Apply{run_.word}(indexed(value), dense(entry));
    }
    return true;
  }

 private:
  static constexpr int64_t kEntriesInLine = std::max<int64_t>(kCacheLine / 2 / Apply::kBytes, 1);

  std::uint64_t value_of(int64_t entry) const {
    return load<Value>(run_.values + entry * sizeof(Value));
  }
  byte* dense(int64_t entry) const { return run_.dense + entry * run_.dense_stride; }

  /// As an integer sum, because a value that is only prefetched has not been checked.
  byte* indexed(std::uint64_t value) const {
    const std::uintptr_t address =
        reinterpret_cast<std::uintptr_t>(run_.indexed) + value * run_.indexed_stride;
    return reinterpret_cast<byte*>(address);  // NOLINT(*-int-to-ptr)
  }

  DirectRun run_;
};

template <Direction kDirection, class Value, class Apply>
int64_t run_direct(const DirectRun& run) {
  using Loop = DirectLoop<kDirection, Value, Apply>;
  constexpr int64_t kBytes = Apply::kBytes;
  int64_t done = 0;
  if (run.last_start * std::abs(run.indexed_stride) > kCachedBytes) {
    done = Loop(run).template run_groups<true>();
  } else if (kBytes <= 8 && run.indexed_stride == kBytes && run.dense_stride == kBytes) {
    // As constants, the strides become part of the addresses, which saves a third of the loop.
    DirectRun packed = run;
    packed.indexed_stride = packed.dense_stride = kBytes;
    done = Loop(packed).template run_groups<false>();
  } else {
    done = Loop(run).template run_groups<false>();
  }
  for (const Loop loop(run); done < run.count && loop.run_one(done);) ++done;
  return done;
}

template <Direction kDirection, class Value>
DirectKernel mover(int64_t word) {
  static constexpr auto kMovers = by_size_class([]<class Move>(Move /*type*/) -> DirectKernel {
    return run_direct<kDirection, Value, Move>;
  });
  return kMovers[size_class(word)];
}

template <class Value>
DirectKernel mover(int64_t word, Direction direction) {
  return direction == Direction::Write ? mover<Direction::Write, Value>(word)
                                       : mover<Direction::Read, Value>(word);
}

template <class Value>
DirectKernel choose(const Nest& block, Direction direction) {
  const auto [dst, src, reduce] = block.operation;
  if (block.operation.is_move()) return mover<Value>(block.word, direction);
  if (reduce != Reduce::Add || dst != src) return nullptr;
  return visit_number(dst, []<class T>(T /*type*/) -> DirectKernel {
    if constexpr (std::is_integral_v<T>) {
      return run_direct<Direction::Write, Value, AddWord<std::make_unsigned_t<T>>>;
    } else if constexpr (std::is_floating_point_v<T> || kIsComplex<T>) {
      return run_direct<Direction::Write, Value, AddWord<T>>;
    }
    return nullptr;
  });
}

}  // namespace

DirectKernel direct_mover(int64_t word, Direction direction) {
  return mover<int64_t>(word, direction);
}

DirectKernel direct_kernel(const Nest& block, Direction direction, DType index) {
  if (!block.loops.empty()) return nullptr;
  if (index == DType::Int64) return choose<int64_t>(block, direction);
  return index == DType::Int32 ? choose<std::int32_t>(block, direction) : nullptr;
}

}  // namespace slicekit::cpu
