// `updated` and `embed` of a slice in one pass: each word of the result asks whether it is
// selected.
#include "cuda/methods.hpp"
#include "cuda/moves.hpp"

namespace slicekit::cuda {
namespace {

constexpr int kMostLoops = 6;

/// The slice's loops, in words of the result. Each lies within one step of the loop before it.
struct Selected {
  struct Level {
    Divisor<int> stride;
    int count;
    int64_t src;
  };

  int first;
  int rank;
  Level levels[kMostLoops];
};

template <class Word>
struct Overlay {
  static constexpr int kCount = MoveAny<Word>::kInFlight;

  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const int first = static_cast<int>(block) * kCount * kThreads + thread;
    int rest[kCount];
    int64_t offsets[kCount];
    bool is_selected[kCount];
    for (int i = 0; i < kCount; ++i) {
      is_selected[i] = first + i * kThreads >= selected.first;
      rest[i] = is_selected[i] ? first + i * kThreads - selected.first : 0;
      offsets[i] = 0;
    }
    SLICEKIT_ROLLED
    for (int loop = 0; loop < selected.rank; ++loop) {
      const Selected::Level& level = selected.levels[loop];
      for (int i = 0; i < kCount; ++i) {
        const auto step = level.stride.divide(rest[i]);
        is_selected[i] &= step.quotient < level.count;
        offsets[i] += static_cast<std::uint32_t>(step.quotient) * level.src;
        rest[i] = step.remainder;
      }
    }
    Word values[kCount];
    Word* const words = out + first;
    for (int i = 0; i < kCount; ++i) {
      values[i] = {};
      if (is_selected[i] && rest[i] == 0) {
        values[i] = move.load(reinterpret_cast<byte*>(words + i * kThreads), src + offsets[i]);
      } else if (background != nullptr && first + i * kThreads < count) {
        values[i] = read<Word>(background + first + i * kThreads);
      }
    }
    for (int i = 0; i < kCount; ++i) {
      if (first + i * kThreads < count) write(words + i * kThreads, values[i]);
    }
  }

  MoveAny<Word> move;
  Word* out;
  const Word* background;
  const byte* src;
  int count;
  Selected selected;
};

/// The divisions take about as long as moving a word of 2 bytes for one loop, or of 4 for three.
bool is_faster_in_one_pass(const Work& work, int64_t bytes) {
  if (bytes <= 4 * MiB) return true;
  return 4 * work.count() * work.word >= bytes && work.axes.size() < work.word;
}

}  // namespace

bool try_overlay(Work& work, const Array& out, const byte* background) {
  if (!work.operation.is_move()) return false;
  Alignment alignment;
  alignment.add(out.bytes());
  alignment.add(out.size_in_bytes());
  alignment.add(background);
  work.widen(1, alignment.bytes());
  const int64_t count = out.size_in_bytes() / work.word;
  if (work.word < work.source.size || work.axes.size() > kMostLoops ||
      count > std::numeric_limits<int>::max() - 8 * kThreads ||
      !is_faster_in_one_pass(work, out.size_in_bytes()))
    return false;
  Selected selected{static_cast<int>((work.dst - out.bytes()) / work.word), work.axes.size(), {}};
  for (int i = 0; i < selected.rank; ++i) {
    const Loop& loop = work.axes[i].loop;
    selected.levels[i] = {Divisor<int>(loop.dst / work.word), static_cast<int>(loop.count),
                          loop.src};
  }
  visit_word(work.word, [&]<class Word>(Word /*type*/) {
    launch(ceil_div(count, Overlay<Word>::kCount * kThreads),
           Overlay<Word>{MoveAny<Word>(work), reinterpret_cast<Word*>(out.bytes()),
                         reinterpret_cast<const Word*>(background), work.src,
                         static_cast<int>(count), selected});
  });
  return true;
}

}  // namespace slicekit::cuda
