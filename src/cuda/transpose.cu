// Passes tiles through shared memory, so that reads and writes both go along their rows.
#include <cstdlib>

#include "cuda/methods.hpp"
#include "cuda/moves.hpp"

namespace slicekit::cuda {
namespace {

constexpr int64_t kShortest = 16;

/// A unit is `kWords` neighbours in the destination, which narrow words become as they are read.
template <class Word, int kWords>
struct Transpose {
  using Unit = Lanes<Word, kWords>;
  static constexpr int kAcross = 32;
  static constexpr int kDown = sizeof(Word) < kWidestWord ? 64 : 32;
  static constexpr int kUnits = kDown * kAcross / kThreads;

  struct Shared {
    Unit units[kDown][kAcross + 1];  // The spare column keeps a column's units in different banks.
  };

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    const auto across = column_tiles.divide(static_cast<int>(block.number()));
    const auto down = row_tiles.divide(across.quotient);
    const int64_t row = int64_t{down.remainder} * kDown;
    const int64_t column = int64_t{across.remainder} * kAcross * kWords;
    const auto height = static_cast<int>(std::min<int64_t>(rows.count - row, kDown));
    const auto width =
        static_cast<int>(std::min<int64_t>((columns.count - column) / kWords, kAcross));
    const byte* from =
        src + evaluate(carries, outer_src, down.quotient) + row * rows.src + column * columns.src;
    byte* to =
        dst + evaluate(carries, outer_dst, down.quotient) + row * rows.dst + column * columns.dst;
    block.each_thread([&](int thread) {
      if (thread % kDown < height) gather(from, thread % kDown, thread / kDown, width, shared);
    });
    block.each_thread([&](int thread) {
      const int unit = thread % kAcross;
      byte* next = to + thread / kAcross * rows.dst + unit * kWords * columns.dst;
      for (int i = 0; i < kUnits; ++i, next += kThreads / kAcross * rows.dst) {
        const int at = thread / kAcross + i * (kThreads / kAcross);
        if (unit < width && at < height) write(next, shared.units[at][unit]);
      }
    });
  }

  SLICEKIT_DEVICE void gather(const byte* from, int row, int first, int width,
                              Shared& shared) const {
    constexpr int kApart = kThreads / kDown;
    using Loaded = std::conditional_t<(kWords > 1), std::uint32_t, Word>;
    std::array<Loaded, kWords> words[kUnits];
    from += row * rows.src + first * kWords * columns.src;
    for (int i = 0; i < kUnits; ++i, from += kApart * kWords * columns.src) {
      for (int k = 0; k < kWords; ++k) {
        if (first + i * kApart < width) words[i][k] = read<Word>(from + k * columns.src);
      }
    }
    for (int i = 0; i < kUnits; ++i) {
      if (first + i * kApart >= width) continue;
      if constexpr (kWords > 1) {
        shared.units[row][first + i * kApart] = std::bit_cast<Unit>(Pack<Word>::joined(words[i]));
      } else {
        shared.units[row][first + i * kApart] = {words[i][0]};
      }
    }
  }

  byte* dst;
  const byte* src;
  Loop rows;     ///< Near in the source.
  Loop columns;  ///< Near in the destination.
  Divisor<int> row_tiles;
  Divisor<int> column_tiles;
  Formula outer_dst;
  Formula outer_src;
  Carries<24> carries;
};

template <class Word, int kWords>
void launch_transpose(const Work& work, int axis) {
  using Kernel = Transpose<Word, kWords>;
  const Loop rows = work.axes[axis].loop;
  const Loop columns = work.axes.back().loop;
  Axes outer = work.axes;
  outer.pop_back();
  outer.erase(axis);
  const Divisor<int> row_tiles(grid_of(ceil_div(rows.count, Kernel::kDown)));
  const Divisor<int> column_tiles(grid_of(ceil_div(columns.count, Kernel::kAcross * kWords)));
  Kernel kernel{work.dst, work.src, rows, columns, row_tiles, column_tiles, {}, {}, {}};
  kernel.outer_dst = kernel.carries.add(work.steps(outer, &Loop::dst));
  kernel.outer_src = kernel.carries.add(work.steps(outer, &Loop::src));
  launch(work.count() / rows.count / columns.count * row_tiles.value() * column_tiles.value(),
         kernel);
}

bool can_pack(const Work& work) {
  const Loop& columns = work.axes.back().loop;
  Alignment alignment;
  alignment.add(work.dst);
  alignment.add(columns.count * work.word);
  for (int i = 0; i < work.axes.size() - 1; ++i) alignment.add(work.axes[i].loop.dst);
  return columns.dst == work.word && alignment.bytes() >= 4;
}

}  // namespace

std::optional<int> transposed_axis(const Work& work) {
  const int last = work.axes.size() - 1;
  if (last < 1 || last > 12 || work.is_constant()) return std::nullopt;
  const Loop& columns = work.axes[last].loop;
  if (std::abs(columns.src) < 32 || columns.count < kShortest) return std::nullopt;
  for (int i = 0; i < last; ++i) {
    const Loop& loop = work.axes[i].loop;
    const bool is_near = loop.src != 0 && std::abs(loop.src) <= 2 * work.word;
    if (is_near && loop.count >= kShortest) return i;
  }
  return std::nullopt;
}

void transpose(const Work& work, int axis) {
  visit_word(work.word, [&]<class Word>(Word /*type*/) {
    if constexpr (sizeof(Word) < 4) {
      if (can_pack(work)) return launch_transpose<Word, 4 / sizeof(Word)>(work, axis);
    }
    launch_transpose<Word, 1>(work, axis);
  });
}

}  // namespace slicekit::cuda
