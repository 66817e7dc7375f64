#pragma once

#include <cstdlib>

#include "cuda/addressing.hpp"
#include "cuda/numbers.hpp"

// The kernels for a nest.
namespace slicekit::cuda {

template <class Action>
struct EachWord {
  SLICEKIT_KERNEL_CODE void operator()(int64_t item) const {
    const Offsets offsets = digits.at(item);
    action(dst + offsets.dst, src + offsets.src);
  }

  byte* dst;
  const byte* src;
  Digits digits;
  Action action;
};

/// For a contiguous destination: a thread gathers narrow words, with all their loads in flight at
/// once, and stores them as one wide one.
template <class Word>
struct PackWords {
  static constexpr int kWords = kWidestWord / sizeof(Word);

  SLICEKIT_KERNEL_CODE void operator()(int64_t item) const {
    struct alignas(kWidestWord) Pack {
      Word words[kWords];
    } pack;
    Cursor cursor(digits, item * kWords);
    if (total - item * kWords < kWords) {
      for (int64_t i = item * kWords; i < total; ++i, cursor.advance())
        at<Word>(dst + i * sizeof(Word)) = at<Word>(src + cursor.source());
      return;
    }
    for (int i = 0; i < kWords; ++i, cursor.advance())
      pack.words[i] = at<Word>(src + cursor.source());
    at<Pack>(dst + item * kWidestWord) = pack;
  }

  byte* dst;
  const byte* src;
  Digits digits;
  int64_t total;
};

/// Passes square tiles through shared memory, so that reads and writes both go along their rows.
template <class Word>
struct Transpose {
  static constexpr int kSide = 32;
  static constexpr int kPhases = 2;

  struct Shared {
    Word words[kSide][kSide + 1];  // The spare column keeps a column's words in different banks.
  };

  SLICEKIT_KERNEL_CODE void operator()(int phase, int64_t block, int thread, Shared& shared) const {
    const Divisor::Result across = col_tiles.divide(block);
    const Divisor::Result down = row_tiles.divide(across.quotient);
    const Offsets first = outer.at(down.quotient);
    for (int slow = thread / kSide, fast = thread % kSide; slow < kSide; slow += kThreads / kSide) {
      const int64_t row = down.remainder * kSide + (phase == 0 ? fast : slow);
      const int64_t col = across.remainder * kSide + (phase == 0 ? slow : fast);
      if (row >= rows.count || col >= cols.count) continue;
      if (phase == 0) {
        shared.words[fast][slow] = at<Word>(src + first.src + row * rows.src + col * cols.src);
      } else {
        at<Word>(dst + first.dst + row * rows.dst + col * cols.dst) = shared.words[slow][fast];
      }
    }
  }

  byte* dst;
  const byte* src;
  Digits outer;
  Loop rows;  ///< Near in the source.
  Loop cols;  ///< Near in the destination.
  Divisor row_tiles;
  Divisor col_tiles;
};

template <class Word>
bool try_transpose(const Nest& nest) {
  constexpr int64_t kSide = Transpose<Word>::kSide;
  if (nest.loops.size() < 2 || std::abs(nest.loops.back().src) < 32 ||
      nest.loops.back().count < kSide / 2)
    return false;
  Loops outer = nest.loops;
  const Loop cols = outer.back();
  outer.pop_back();
  const Loop* near = std::ranges::find_if(outer, [&](const Loop& loop) {
    return std::abs(loop.src) == nest.word && loop.count >= kSide / 2;
  });
  if (near == outer.end()) return false;
  const Loop rows = *near;
  outer.erase(static_cast<int>(near - outer.begin()));
  const Divisor row_tiles(ceil_div(rows.count, kSide));
  const Divisor col_tiles(ceil_div(cols.count, kSide));
  for_each_block(
      iterations(outer) * row_tiles.value() * col_tiles.value(),
      Transpose<Word>{nest.dst, nest.src, Digits(outer), rows, cols, row_tiles, col_tiles});
  return true;
}

template <class Word>
bool try_packing(const Nest& nest) {
  int64_t contiguous = nest.word;
  for (int i = nest.loops.size() - 1; i >= 0 && nest.loops[i].dst == contiguous; --i)
    contiguous *= nest.loops[i].count;
  if (nest.word == kWidestWord || contiguous != nest.bytes_written() ||
      reinterpret_cast<std::uintptr_t>(nest.dst) % kWidestWord != 0)
    return false;
  for_each_item(ceil_div(contiguous, kWidestWord),
                PackWords<Word>{nest.dst, nest.src, Digits(nest.loops), iterations(nest.loops)});
  return true;
}

inline void launch_nest(const Nest& nest) {
  bool is_done = false;
  if (nest.operation.is_move()) {
    visit_word(nest.word, [&]<class Word>(Word /*type*/) {
      is_done = try_transpose<Word>(nest) || try_packing<Word>(nest);
    });
  }
  if (is_done) return;
  visit_action(nest, [&]<class Action>(Action action) {
    for_each_item(iterations(nest.loops),
                  EachWord<Action>{nest.dst, nest.src, Digits(nest.loops), action});
  });
}

/// Loops beyond what a kernel takes are run by the host.
inline void run_nest(Nest nest) {
  cut_into_words(nest, {});
  const int peeled = std::max(nest.loops.size() - Digits::kMaxLoops, 0);
  const Loops outer(nest.loops.begin(), nest.loops.begin() + peeled);
  Nest inner = nest;
  inner.loops = Loops(nest.loops.begin() + peeled, nest.loops.end());
  Odometer place(outer, 0);
  for (int64_t left = iterations(outer); left > 0; --left, place.advance()) {
    inner.dst = nest.dst + place.offsets().dst;
    inner.src = nest.src + place.offsets().src;
    launch_nest(inner);
  }
}

}  // namespace slicekit::cuda
