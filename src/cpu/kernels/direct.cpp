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

/// Stands at one entry of a run, and moves on by adding to its addresses.
template <Direction kDirection, class Value, class Apply, int kArrays>
class Cursor {
 public:
  static constexpr int kValuesInWord = sizeof(Value) <= 2 ? 8 / sizeof(Value) : 1;

  /// As constants, the strides of a packed run become part of the addresses, which saves a third of
  /// the loop.
  [[gnu::always_inline]] Cursor(const DirectRun& run, bool is_packed) : run_(run) {
    if (!is_packed) return;
    run_.arrays[0].stride = run_.dense_stride = Apply::kBytes;
    run_.indexed_step = 0;
  }

  int64_t entry() const { return entry_; }
  void jump() { run_.indexed += run_.jump; }

  /// Returns false, and stays, at a value that is out of range.
  [[gnu::always_inline]] bool try_step() { return try_step(value_of(0, 0)); }

  /// Narrow values are loaded several at a time, which leaves more of the ports to the words.
  [[gnu::always_inline]] bool try_packed_steps() {
    auto values = load<std::uint64_t>(run_.arrays[0].values + entry_ * sizeof(Value));
    asm("" : "+r"(values));
#pragma GCC unroll 8
    for (int i = 0; i < kValuesInWord; ++i) {
      if (!try_step(static_cast<Value>(values >> (8 * sizeof(Value) * i)))) [[unlikely]]
        return false;
    }
    return true;
  }

  [[gnu::always_inline]] bool try_step(std::uint64_t first_value) {
    byte* word = run_.indexed;
#pragma GCC unroll 3
    for (int k = 0; k < kArrays; ++k) {
      std::uint64_t value = k == 0 ? first_value : value_of(k, 0);
      // Another thread may change the array, so the compiler must not load the value again.
      asm("" : "+r"(value));
      if (value > static_cast<std::uint64_t>(run_.arrays[k].last_start)) [[unlikely]]
        return false;
      word += static_cast<int64_t>(value) * run_.arrays[k].stride;
    }
    if constexpr (kDirection == Direction::Read) {
      Apply{run_.word}(run_.dense, word);
    } else {
      Apply{run_.word}(word, run_.dense);
    }
    ++entry_;
    run_.indexed += run_.indexed_step;
    run_.dense += run_.dense_stride;
    return true;
  }

  /// Among scattered accesses the hardware loses track of the values and of the dense side.
  [[gnu::always_inline]] void prefetch_streams() const {
    constexpr int64_t kEntriesInLine = std::max<int64_t>(kCacheLine / 2 / Apply::kBytes, 1);
#pragma GCC unroll 3
    for (int k = 0; k < kArrays; ++k)
      __builtin_prefetch(run_.arrays[k].values + (entry_ + 2 * kEntriesAhead) * sizeof(Value));
    for (int64_t i = 0; i < kGroup; i += kEntriesInLine)
      __builtin_prefetch(run_.dense + (i + 2 * kEntriesAhead) * run_.dense_stride);
  }

  /// As an integer sum, because a value that is only prefetched has not been checked.
  [[gnu::always_inline]] void prefetch_word() const {
    auto address =
        reinterpret_cast<std::uintptr_t>(run_.indexed) + kEntriesAhead * run_.indexed_step;
#pragma GCC unroll 3
    for (int k = 0; k < kArrays; ++k) address += value_of(k, kEntriesAhead) * run_.arrays[k].stride;
    __builtin_prefetch(reinterpret_cast<byte*>(address));  // NOLINT(*-int-to-ptr)
  }

 private:
  std::uint64_t value_of(int array, int64_t ahead) const {
    return load<Value>(run_.arrays[array].values + (entry_ + ahead) * sizeof(Value));
  }

  DirectRun run_;
  int64_t entry_ = 0;
};

enum class Reach : std::uint8_t { Packed, Near, Far };

// Each loop is a function of its own, so that it has all the registers.
template <class Cursor, Reach kReach>
[[gnu::noinline]] int64_t run_groups(const DirectRun& run) {
  constexpr int kAtOnce = kReach == Reach::Packed ? Cursor::kValuesInWord : 1;
  Cursor cursor(run, kReach == Reach::Packed);
  const int64_t last = run.count - kGroup - (kReach == Reach::Far ? kEntriesAhead : 0);
  const int64_t next_step = kGroup * run.next_step;
  for (const byte* next = run.next; cursor.entry() <= last; next += next_step) {
    cursor.prefetch_streams();
    if (kReach != Reach::Far) __builtin_prefetch(next);
#pragma GCC unroll 8
    for (int64_t i = 0; i < kGroup; i += kAtOnce) {
      if (kReach == Reach::Far) cursor.prefetch_word();
      if (!(kAtOnce > 1 ? cursor.try_packed_steps() : cursor.try_step())) [[unlikely]]
        return cursor.entry();
    }
  }
  while (cursor.entry() < run.count && cursor.try_step()) {
  }
  return cursor.entry();
}

template <class Cursor>
[[gnu::noinline]] int64_t run_periods(const DirectRun& run) {
  Cursor cursor(run, false);
  int64_t prefetched = 0;
  for (int64_t end = run.period - run.phase; cursor.entry() < run.count; end += run.period) {
    for (; prefetched < end * run.next_step; prefetched += kCacheLine)
      __builtin_prefetch(run.next + prefetched);
    for (const int64_t stop = std::min(end, run.count); cursor.entry() < stop;) {
      if (!cursor.try_step()) [[unlikely]]
        return cursor.entry();
    }
    cursor.jump();
  }
  return cursor.entry();
}

template <Direction kDirection, class Value, class Apply, int kArrays = 1>
int64_t run_direct(const DirectRun& run) {
  using Own = Cursor<kDirection, Value, Apply, kArrays>;
  if (run.period > 0) return run_periods<Own>(run);
  int64_t reach = run.count * std::abs(run.indexed_step);
  for (int k = 0; k < kArrays; ++k)
    reach += run.arrays[k].last_start * std::abs(run.arrays[k].stride);
  if constexpr (sizeof(Value) > 1) {
    if (reach > kCachedBytes) return run_groups<Own, Reach::Far>(run);
  }
  if constexpr (constexpr int64_t kBytes = Apply::kBytes; kArrays == 1 && kBytes <= 8) {
    if (run.arrays[0].stride == kBytes && run.dense_stride == kBytes && run.indexed_step == 0)
      return run_groups<Own, Reach::Packed>(run);
  }
  return run_groups<Own, Reach::Near>(run);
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
