// A mask is read once, into bits and a count for each tile. The counts tell each tile where its
// true elements go.
#include "cuda/kernels.hpp"
#include "cuda/methods.hpp"
#include "cuda/moves.hpp"

namespace slicekit::cuda {
namespace {

constexpr int kBitsInWord = 32;
constexpr int kTile = kBitsInWord * kThreads;

using MaskCarries = Carries<24>;

/// The parts of what `MaskTotals::on_device` holds.
struct Counted {
  static int64_t bytes_for(int64_t tiles) { return tiles * (kTile / 8 + 8); }

  Counted(const std::shared_ptr<void>& memory, int64_t tile_count)
      : tiles(tile_count),
        bits(static_cast<std::uint32_t*>(memory.get())),
        starts(reinterpret_cast<int64_t*>(bits + tiles * kThreads)) {}

  int64_t tiles;
  std::uint32_t* bits;
  int64_t* starts;  ///< Each tile's count at first, and then the sum of those before it.
};

/// A bit for each byte that is not zero.
constexpr std::uint32_t bits_of(const Wide& bytes) {
  std::uint32_t bits = 0;
  for (int i = 0; i < 4; ++i) {
    const std::uint32_t highs = (((bytes[i] & 0x7f7f7f7f) + 0x7f7f7f7f) | bytes[i]) & 0x80808080;
    bits |= highs * 0x00204081 >> 28 << 4 * i;  // The product has the four high bits at its top.
  }
  return bits;
}

struct CountTiles {
  struct Shared {};

  SLICEKIT_DEVICE std::uint32_t bits_from(int64_t first) const {
    if (element.is_linear() && element.stride == 1 && first + kBitsInWord <= size) {
      const byte* at = mask + first;
      if (reinterpret_cast<std::uintptr_t>(at) % kWidestWord == 0)
        return bits_of(read<Wide>(at)) | bits_of(read<Wide>(at + 16)) << 16;
      return bits_of(Realign::joined(Realign::fetch(at))) |
             bits_of(Realign::joined(Realign::fetch(at + 16))) << 16;
    }
    std::uint32_t bits = 0;
    for (int i = 0; i < kBitsInWord && first + i < size; ++i)
      bits |= std::uint32_t{read<std::uint8_t>(mask + evaluate(carries, element, first + i)) != 0}
              << i;
    return bits;
  }

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& /*shared*/) const {
    Block::Local<int> counts;
    block.each_thread([&](int thread) {
      const int64_t word = block.number() * kThreads + thread;
      const std::uint32_t bits = bits_from(word * kBitsInWord);
      write(counted.bits + word, bits);
      counts[thread] = count_bits(bits);
    });
    const int64_t count = block.scan(counts);
    block.each_thread([&](int thread) {
      if (thread != 0) return;
      write<int64_t>(counted.starts + block.number(), counted.tiles > 1 ? count : 0);
      if (counted.tiles == 1 && total != nullptr) write(total, count);
    });
  }

  const byte* mask;
  int64_t size;
  Counted counted;
  int64_t* total;
  Formula element;
  MaskCarries carries;
};

/// One block, whose threads each take a stretch of the tiles, a few at a time.
struct SumTiles {
  static constexpr int kLoads = 16;

  struct Shared {};

  template <class Visit>
  SLICEKIT_DEVICE void for_each_count(int thread, const Visit& visit) const {
    const int64_t each = ceil_div(counted.tiles, kThreads);
    const int64_t end = std::min((thread + 1) * each, counted.tiles);
    SLICEKIT_ROLLED
    for (int64_t first = thread * each; first < end; first += kLoads) {
      int64_t counts[kLoads];
      for (int i = 0; i < kLoads; ++i)
        counts[i] = first + i < end ? read<int64_t>(counted.starts + first + i) : 0;
      for (int i = 0; i < kLoads; ++i) {
        if (first + i < end) visit(first + i, counts[i]);
      }
    }
  }

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& /*shared*/) const {
    Block::Local<int64_t> sums;
    block.each_thread([&](int thread) {
      sums[thread] = 0;
      for_each_count(thread, [&](int64_t /*tile*/, int64_t count) { sums[thread] += count; });
    });
    const int64_t all = block.scan(sums);
    block.each_thread([&](int thread) {
      if (thread == 0 && total != nullptr) write(total, all);
      for_each_count(thread, [&](int64_t tile, int64_t count) {
        write(counted.starts + tile, sums[thread]);
        sums[thread] += count;
      });
    });
  }

  Counted counted;
  int64_t* total;
};

Steps steps_of(const Loops& loops, int64_t Loop::* side) {
  Steps steps;
  for (const Loop& loop : loops) steps.push_back({loop.count, loop.*side});
  return steps;
}

std::shared_ptr<void> count_tiles(const byte* mask, const Loops& loops, int64_t* total) {
  const int64_t tiles = ceil_div(iterations(loops), kTile);
  const Buffer<byte> buffer(Counted::bytes_for(tiles));
  CountTiles kernel{mask, iterations(loops), {buffer.memory, tiles}, total, {}, {}};
  kernel.element = kernel.carries.add(steps_of(loops, &Loop::src));
  launch(tiles, kernel);
  if (tiles > 1) launch(1, SumTiles{kernel.counted, total});
  return buffer.memory;
}

/// Lists a tile's true elements in shared memory, and then hands each word of each to the action.
template <class Action>
struct EachTrue {
  static constexpr int kLoads = Action::kInFlight;

  struct Shared {
    std::uint16_t elements[kTile];
  };

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    const int64_t before = read<int64_t>(counted.starts + block.number());
    Block::Local<std::uint32_t> bits;
    Block::Local<int> ranks;
    block.each_thread([&](int thread) {
      bits[thread] = read<std::uint32_t>(counted.bits + block.number() * kThreads + thread);
      ranks[thread] = count_bits(bits[thread]);
    });
    // A mask from the host is counted again here, and must not select more than it did.
    const auto count = static_cast<int>(std::min<int64_t>(block.scan(ranks), entries - before));
    block.each_thread([&](int thread) {
      int rank = ranks[thread];
      for (std::uint32_t rest = bits[thread]; rest != 0; rest &= rest - 1)
        shared.elements[rank++] =
            static_cast<std::uint16_t>(thread * kBitsInWord + lowest_bit(rest));
    });
    block.each_thread([&](int thread) {
      SLICEKIT_ROLLED
      for (int first = thread; first < count * words.value(); first += kLoads * kThreads)
        move(first, count * words.value(), block.number() * kTile, before, shared);
    });
  }

  SLICEKIT_DEVICE void move(int first, int end, int64_t tile, int64_t before,
                            const Shared& shared) const {
    typename Action::Value values[kLoads];
    int64_t targets[kLoads];
    for (int i = 0; i < kLoads; ++i) {
      if (first + i * kThreads >= end) continue;
      const auto item = words.divide(first + i * kThreads);
      const int64_t indexed = evaluate(carries, element, tile + shared.elements[item.quotient]);
      const int64_t dense = (before + item.quotient) * dense_step;
      targets[i] = (Action::kReads ? dense : indexed) + item.remainder * word.dst;
      values[i] = action.load((Action::kReads ? indexed : dense) + item.remainder * word.src);
    }
    for (int i = 0; i < kLoads; ++i) {
      if (first + i * kThreads < end) write(dst + targets[i], values[i]);
    }
  }

  Action action;
  byte* dst;
  int64_t dense_step;
  Loop word;  ///< Within an entry.
  int64_t entries;
  Counted counted;
  Divisor<int> words;
  Formula element;
  MaskCarries carries;
};

template <class Word, bool kIsRead>
struct Fetch {
  using Value = Word;
  static constexpr bool kReads = kIsRead;
  static constexpr int kInFlight = sizeof(Word) >= 8 ? 4 : 8;

  SLICEKIT_DEVICE Word load(int64_t offset) const { return read<Word>(src + offset); }

  const byte* src;
};

struct TakeOffset {
  using Value = int64_t;
  static constexpr bool kReads = true;
  static constexpr int kInFlight = 1;

  SLICEKIT_DEVICE int64_t load(int64_t offset) const { return offset - lowest; }

  int64_t lowest;
};

template <class Action>
void for_each_true(const MaskTerm& mask, const Action& action, byte* dst, int64_t dense_step,
                   Loop word) {
  const MaskTotals& totals = *mask.totals;
  const std::shared_ptr<void> memory =
      totals.on_device ? totals.on_device : count_tiles(mask.data, mask.loops, nullptr);
  const Counted counted(memory, ceil_div(iterations(mask.loops), kTile));
  EachTrue<Action> kernel{
      action, dst, dense_step, word, totals.back(), counted, Divisor<int>(word.count), {}, {}};
  kernel.element = kernel.carries.add(steps_of(mask.loops, &Loop::dst));
  launch(counted.tiles, kernel);
}

}  // namespace

MaskTotals count_mask(const Array& mask) {
  if (mask.size() == 0) return {0};
  Readback total;
  std::shared_ptr<void> counted = count_tiles(mask.bytes(), loops_over(mask), total.slot());
  MaskTotals totals{total.wait()};
  totals.on_device = std::move(counted);
  return totals;
}

void list_offsets(const MaskTerm& mask, int64_t lowest, int64_t* offsets) {
  for_each_true(mask, TakeOffset{lowest}, reinterpret_cast<byte*>(offsets), sizeof(int64_t), {});
}

bool suits_compaction(const Work& work) {
  const bool has_one_loop = work.axes.size() == 2 && work.axes[1].loop.count <= 8;
  return work.operation.is_move() && !work.is_constant() && work.axes[0].is_table &&
         (work.axes.size() == 1 || has_one_loop);
}

void compact(const Work& work, const MaskTerm& mask) {
  const Loop word = work.axes.size() == 2 ? work.axes[1].loop : Loop{};
  const Loop entry = work.entries.empty() ? Loop{} : work.entries[0];
  visit_word(work.word, [&]<class Word>(Word /*type*/) {
    if (work.reads)
      return for_each_true(mask, Fetch<Word, true>{work.src}, work.dst, entry.dst, word);
    for_each_true(mask, Fetch<Word, false>{work.src}, work.dst, entry.src, word);
  });
}

}  // namespace slicekit::cuda
