// A mask is read once, into bits and a count for each tile. The counts tell each tile where its
// true elements go.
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
      return bits_of(Realign<Wide>::joined(Realign<Wide>::fetch(at))) |
             bits_of(Realign<Wide>::joined(Realign<Wide>::fetch(at + 16))) << 16;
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

/// A tile's true elements, in order.
struct TrueElements {
  const std::uint16_t* elements;
  int count;
  int64_t first_element;  ///< The tile's own number in the mask.
  int64_t first_entry;
};

/// Lists a tile's true elements in shared memory, and hands the list to each thread's action.
template <class Action>
struct EachTrue {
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
    const TrueElements listed{shared.elements, count, block.number() * kTile, before};
    block.each_thread([&](int thread) { action(listed, thread); });
  }

  Action action;
  int64_t entries;
  Counted counted;
};

/// One side of a compaction. The indexed side steps by element, and the dense side by entry.
struct Side {
  SLICEKIT_DEVICE int64_t start(const TrueElements& listed) const {
    return listed.first_element * element + listed.first_entry * entry;
  }

  int element;
  int entry;
  int word;
};

/// Neighbouring threads move neighbouring words of the dense side.
template <class Word>
struct Compact {
  static constexpr int kLoads = Move<Word>::kInFlight;

  SLICEKIT_DEVICE void operator()(const TrueElements& listed, int thread) const {
    const int end = listed.count * words.value();
    byte* to = dst + dst_side.start(listed);
    const byte* from = src + src_side.start(listed);
    SLICEKIT_ROLLED
    for (int first = thread; first < end; first += kLoads * kThreads) {
      std::conditional_t<(sizeof(Word) < 4), std::uint32_t, Word> values[kLoads];
      int targets[kLoads];
      for (int i = 0; i < kLoads; ++i) {
        // Past the end a thread reads the last word again, which spares a branch.
        const auto [entry, word] = words.divide(std::min(first + i * kThreads, end - 1));
        const int element = listed.elements[entry];
        targets[i] = element * dst_side.element + entry * dst_side.entry + word * dst_side.word;
        values[i] = read<Word>(
            from + (element * src_side.element + entry * src_side.entry + word * src_side.word));
      }
      for (int i = 0; i < kLoads; ++i) {
        if (first + i * kThreads < end) write(to + targets[i], static_cast<Word>(values[i]));
      }
    }
  }

  byte* dst;
  const byte* src;
  Side dst_side;
  Side src_side;
  Divisor<int> words;  ///< In an entry.
};

struct ListOffsets {
  SLICEKIT_DEVICE void operator()(const TrueElements& listed, int thread) const {
    for (int entry = thread; entry < listed.count; entry += kThreads) {
      const int64_t offset =
          evaluate(carries, element, listed.first_element + listed.elements[entry]);
      write(offsets + listed.first_entry + entry, offset - lowest);
    }
  }

  int64_t* offsets;
  int64_t lowest;
  Formula element;
  MaskCarries carries;
};

template <class Action>
void for_each_true(const MaskTerm& mask, const Action& action) {
  const MaskTotals& totals = *mask.totals;
  const std::shared_ptr<void> memory =
      totals.on_device ? totals.on_device : count_tiles(mask.data, mask.loops, nullptr);
  const Counted counted(memory, ceil_div(iterations(mask.loops), kTile));
  launch(counted.tiles, EachTrue<Action>{action, totals.back(), counted});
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
  ListOffsets action{offsets, lowest, {}, {}};
  action.element = action.carries.add(steps_of(mask.loops, &Loop::dst));
  for_each_true(mask, action);
}

bool try_compact(Work work, const MaskTerm& mask, bool launches) {
  work.widen();
  if (!work.operation.is_move() || work.is_constant() || !work.axes[0].is_table ||
      work.axes.size() > 2)
    return false;
  // The kernel has one loop for each of an element, an entry and a word.
  const int64_t element = mask.loops.empty() ? 0 : mask.loops.back().dst;
  const Loop entry = work.entries.empty() ? Loop{} : work.entries[0];
  const Loop word = work.axes.size() > 1 ? work.axes[1].loop : Loop{};
  // Offsets within a tile must fit 32 bits.
  const auto is_near = [](int64_t stride) { return std::abs(stride) < (1 << 30) / kTile; };
  const bool suits =
      word.count <= 8 && MaskCarries().add(steps_of(mask.loops, &Loop::dst)).is_linear() &&
      std::ranges::all_of(std::array{element, entry.dst, entry.src, word.dst, word.src}, is_near);
  if (!suits || !launches) return suits;
  const auto side = [](int64_t by_element, int64_t by_entry, int64_t by_word) {
    return Side{static_cast<int>(by_element), static_cast<int>(by_entry),
                static_cast<int>(by_word)};
  };
  const Side dst = side(work.reads ? 0 : element, entry.dst, word.dst);
  const Side src = side(work.reads ? element : 0, entry.src, word.src);
  const Divisor<int> words(word.count);
  visit_word(work.word, [&]<class Word>(Word /*type*/) {
    for_each_true(mask, Compact<Word>{work.dst, work.src, dst, src, words});
  });
  return true;
}

}  // namespace slicekit::cuda
