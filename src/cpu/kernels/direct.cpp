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

/// For a word of more than `kMaxWord` bytes. Its last piece overlaps the one before it.
struct MoveLongWord {
  static constexpr int64_t kBytes = 32;

  [[gnu::always_inline]] void operator()(byte* dst, const byte* src) const {
    for (int64_t i = 0; i < word - kBytes; i += kBytes) {
      std::memcpy(dst + i, src + i, kBytes);
      asm("");  // The compiler would otherwise make a call of the loop.
    }
    std::memcpy(dst + word - kBytes, src + word - kBytes, kBytes);
  }

  int64_t word;
};

template <Direction kDirection, class Value, class Apply, int kArrays>
class DirectLoop {
 public:
  [[gnu::always_inline]] explicit DirectLoop(const DirectRun& run) : run_(run) {}

  /// As constants, the strides become part of the addresses, which saves a third of the loop.
  [[gnu::always_inline]] DirectLoop packed() const {
    DirectLoop loop = *this;
    loop.run_.arrays[0].stride = loop.run_.dense_stride = Apply::kBytes;
    loop.run_.indexed_step = 0;
    return loop;
  }

  /// Runs whole groups from the first entry on, and returns where it stopped.
  template <bool kPrefetchesWords>
  [[gnu::always_inline]] int64_t run_groups() const {
    int64_t entry = 0;
    while (entry + kGroup + (kPrefetchesWords ? kEntriesAhead : 0) <= run_.count) {
      // Among scattered accesses the hardware loses track of these streams.
#pragma GCC unroll 3
      for (int k = 0; k < kArrays; ++k)
        __builtin_prefetch(run_.arrays[k].values + (entry + 2 * kEntriesAhead) * sizeof(Value));
      if (!kPrefetchesWords) __builtin_prefetch(run_.next + entry * run_.next_step);
      for (int64_t i = 0; i < kGroup; i += kEntriesInLine)
        __builtin_prefetch(dense(entry + i + 2 * kEntriesAhead));
#pragma GCC unroll 8
      for (int64_t i = 0; i < kGroup; ++i, ++entry) {
        if (kPrefetchesWords) prefetch_word(entry + kEntriesAhead);
        if (!run_one(entry)) [[unlikely]]
          return entry;
      }
    }
    return entry;
  }

  [[gnu::always_inline]] int64_t run_periods() const {
    DirectLoop loop = *this;
    int64_t entry = 0;
    for (int64_t end = run_.period - run_.phase; entry < run_.count; end += run_.period) {
      for (const int64_t stop = std::min(end, run_.count); entry < stop; ++entry) {
        if (!loop.run_one(entry)) [[unlikely]]
          return entry;
      }
      loop.run_.indexed += run_.jump;
    }
    return entry;
  }

  [[gnu::always_inline]] bool run_one(int64_t entry) const {
    byte* word = run_.indexed + entry * run_.indexed_step;
#pragma GCC unroll 3
    for (int k = 0; k < kArrays; ++k) {
      std::uint64_t value = value_of(k, entry);
      // Another thread may change the array, so the compiler must not load the value again.
      asm("" : "+r"(value));
      if (value > static_cast<std::uint64_t>(run_.arrays[k].last_start)) return false;
      word += static_cast<int64_t>(value) * run_.arrays[k].stride;
    }
    if constexpr (kDirection == Direction::Read) {
      Apply{run_.word}(dense(entry), word);
    } else {
      Apply{run_.word}(word, dense(entry));
    }
    return true;
  }

 private:
  static constexpr int64_t kEntriesInLine = std::max<int64_t>(kCacheLine / 2 / Apply::kBytes, 1);

  std::uint64_t value_of(int array, int64_t entry) const {
    return load<Value>(run_.arrays[array].values + entry * sizeof(Value));
  }
  byte* dense(int64_t entry) const { return run_.dense + entry * run_.dense_stride; }

  /// As an integer sum, because a value that is only prefetched has not been checked.
  [[gnu::always_inline]] void prefetch_word(int64_t entry) const {
    auto address = reinterpret_cast<std::uintptr_t>(run_.indexed) + entry * run_.indexed_step;
#pragma GCC unroll 3
    for (int k = 0; k < kArrays; ++k) address += value_of(k, entry) * run_.arrays[k].stride;
    __builtin_prefetch(reinterpret_cast<byte*>(address));  // NOLINT(*-int-to-ptr)
  }

  DirectRun run_;
};

template <Direction kDirection, class Value, class Apply, int kArrays = 1>
int64_t run_direct(const DirectRun& run) {
  const DirectLoop<kDirection, Value, Apply, kArrays> loop(run);
  if (run.period > 0) return loop.run_periods();
  constexpr int64_t kBytes = Apply::kBytes;
  int64_t reach = run.count * std::abs(run.indexed_step);
  for (int k = 0; k < kArrays; ++k)
    reach += run.arrays[k].last_start * std::abs(run.arrays[k].stride);
  int64_t done = 0;
  if (sizeof(Value) > 1 && reach > kCachedBytes) {
    done = loop.template run_groups<true>();
  } else if (kArrays == 1 && kBytes <= 8 && run.arrays[0].stride == kBytes &&
             run.dense_stride == kBytes && run.indexed_step == 0) {
    done = loop.packed().template run_groups<false>();
  } else {
    done = loop.template run_groups<false>();
  }
  while (done < run.count && loop.run_one(done)) ++done;
  return done;
}

/// For points, whose coordinates are int64 and whose words are plain numbers.
template <Direction kDirection, int kArrays>
DirectKernel point_mover(int64_t word) {
  if (word == 1) return run_direct<kDirection, int64_t, MoveWord<size_class(1)>, kArrays>;
  if (word == 2) return run_direct<kDirection, int64_t, MoveWord<size_class(2)>, kArrays>;
  if (word == 4) return run_direct<kDirection, int64_t, MoveWord<size_class(4)>, kArrays>;
  return word == 8 ? run_direct<kDirection, int64_t, MoveWord<size_class(8)>, kArrays> : nullptr;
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
  if (word <= kMaxWord) return mover<int64_t>(word, direction);
  return direction == Direction::Write ? run_direct<Direction::Write, int64_t, MoveLongWord>
                                       : run_direct<Direction::Read, int64_t, MoveLongWord>;
}

DirectKernel direct_kernel(const Nest& block, Direction direction, DType index, int arrays,
                           const DirectRun& like) {
  constexpr Direction kRead = Direction::Read;
  const int64_t word = block.word;
  if (arrays == 1 && index == DType::Int64) return choose<int64_t>(block, direction);
  if (arrays == 1 && index == DType::Int32) return choose<std::int32_t>(block, direction);
  if (direction != kRead) return nullptr;
  if (arrays > 1) {
    if (index != DType::Int64) return nullptr;
    return arrays == 2 ? point_mover<kRead, 2>(word) : point_mover<kRead, 3>(word);
  }
  // Images hold these two types, and their values look up tables of colours.
  if (index == DType::UInt16) return mover<kRead, std::uint16_t>(word);
  if (index != DType::UInt8) return nullptr;
  const bool is_packed = word == 1 && like.arrays[0].stride == 1 && like.dense_stride == 1 &&
                         like.indexed_step == 0 && like.period == 0;
  const DirectKernel in_registers = is_packed ? byte_table_reader() : nullptr;
  return in_registers ? in_registers : mover<kRead, std::uint8_t>(word);
}

}  // namespace slicekit::cpu
