#pragma once

#include "cuda/keys.hpp"
#include "cuda/reducers.hpp"

// The kernels for writes that have been sorted by target. A block takes a tile of `kThreads` of
// them, and finds each one's source once. Its threads then form groups, with a thread for each
// column, and a group reduces one run of a target at a time in its registers.
namespace slicekit::cuda {

/// The sorted writes, and the axes along which no target repeats, as columns.
struct SortedWrites {
  SortedWrites(const Work& work, SortedKeys sorted_keys);

  int64_t block_count() const { return tiles.value() * (columns / inner) * pieces.value(); }

  SortedKeys sorted;
  KeyFormat format;
  byte* dst;
  const byte* src;
  bool is_constant;  ///< Every write then has the fill value.
  Listed listed;
  const byte* scale;
  int64_t scale_step;
  int64_t columns = 1;
  int64_t inner = 1;  ///< The columns that lie inside the table. Groups take pieces of them.
  Divisor<int> across;
  Divisor<int> pieces;
  Divisor<int> tiles;
  Formula source;  ///< These two are of a write's number, and the others of a column's.
  Formula entry;
  Formula column_dst;
  Formula column_src;
  Formula column_scale;
  Carries<kMostCarries> carries;
};

/// What both kernels do.
template <class Reducer>
struct TileOfWrites {
  using Total = typename Reducer::Total;

  static constexpr int kInFlight = 4;
  static constexpr int kBlocks = 3;

  struct Shared {
    int64_t sources[kThreads];
    int64_t scales[kThreads];
    int64_t targets[kThreads];
    int heads[kThreads + 1];  ///< Where each run begins.
  };

  struct Column {
    int group;  ///< Negative for a thread that has no column.
    int64_t number;
    const byte* src;
    const byte* scale;
  };

  SLICEKIT_DEVICE int64_t first_write(const Block& block) const {
    return int64_t{writes.tiles.divide(static_cast<int>(block.number())).remainder} * kThreads;
  }

  SLICEKIT_DEVICE int groups() const { return writes.across.quotient(kThreads); }

  SLICEKIT_DEVICE Column column_of(const Block& block, int thread) const {
    const auto piece =
        writes.pieces.divide(writes.tiles.quotient(static_cast<int>(block.number())));
    const auto place = writes.across.divide(thread);
    const int64_t inner = int64_t{piece.remainder} * writes.across.value() + place.remainder;
    const int64_t number = piece.quotient * writes.inner + inner;
    if (inner >= writes.inner || place.quotient >= groups()) return {-1, 0, nullptr, nullptr};
    return {place.quotient, number, writes.src + offset_of(writes.column_src, number),
            writes.scale + offset_of(writes.column_scale, number)};
  }

  SLICEKIT_DEVICE int64_t offset_of(const Formula& formula, int64_t number) const {
    return evaluate(writes.carries, formula, number);
  }

  SLICEKIT_DEVICE std::uint64_t key_at(int64_t at) const {
    return read<std::uint64_t>(writes.sorted.keys + at);
  }

  /// What lies past the last write is like one that is dropped.
  SLICEKIT_DEVICE int64_t target_at(int64_t at) const {
    const KeyFormat& format = writes.format;
    return at < writes.sorted.count ? format.target_of(key_at(at)) : format.targets;
  }

  SLICEKIT_DEVICE void find_source(int64_t at, int slot, Shared& shared) const {
    const int64_t write = writes.format.write_of(key_at(at));
    const int64_t* offsets = writes.listed.offsets;
    const int64_t listed =
        offsets != nullptr ? read<int64_t>(offsets + offset_of(writes.entry, write)) : 0;
    shared.sources[slot] = writes.is_constant || listed == kOutside
                               ? +kOutside
                               : listed + offset_of(writes.source, write);
    shared.scales[slot] = write * writes.scale_step;
  }

  /// Combines `start()` with the writes in some slots. It is called once their loads are under way.
  template <class Start>
  SLICEKIT_DEVICE Total reduced(const Start& start, int begin, int end, const Column& column,
                                const Shared& shared) const {
    Total total{};
    SLICEKIT_ROLLED
    for (int at = begin; at < end; at += kInFlight) {
      typename Reducer::Source values[kInFlight];
      typename Reducer::Factor factors[kInFlight];
      for (int i = 0; i < kInFlight; ++i) {
        const int slot = at + i < end ? at + i : at;
        const int64_t offset = shared.sources[slot];
        values[i] = from_bits<typename Reducer::Source>(writes.listed.fill);
        if (offset != kOutside) values[i] = reducer.read_stored(column.src + offset);
        factors[i] = writes.scale ? reducer.read_factor(column.scale + shared.scales[slot])
                                  : Reducer::kNoFactor;
      }
      if (at == begin) total = start();
      for (int i = 0; i < kInFlight; ++i) {
        if (at + i < end)
          total = reducer.combined(total, reducer.of_product(values[i], factors[i]));
      }
    }
    return total;
  }

  SLICEKIT_DEVICE Total* total_of_tile(int64_t write, const Column& column) const {
    return totals + write / kThreads * writes.columns + column.number;
  }

  Reducer reducer;
  Wide identity;
  bool forgets;   ///< The identity stands for each target's old value.
  Total* totals;  ///< Of each tile that has one target, or null if blocks may not share a run.
  SortedWrites writes;
};

/// Works out `totals`.
template <class Reducer>
struct ReduceTiles : TileOfWrites<Reducer> {
  using typename TileOfWrites<Reducer>::Shared;

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    const int64_t first = this->first_write(block);
    const int64_t target = this->target_at(first);
    if (target == this->writes.format.targets || target != this->target_at(first + kThreads - 1))
      return;
    block.each_thread([&](int thread) { this->find_source(first + thread, thread, shared); });
    block.each_thread([&](int thread) {
      const auto column = this->column_of(block, thread);
      if (column.group != 0) return;
      const auto start = [&] {
        return this->reducer.of_target(from_bits<typename Reducer::Target>(this->identity));
      };
      write(this->total_of_tile(first, column), this->reduced(start, 0, kThreads, column, shared));
    });
  }
};

/// A run belongs to the block in whose tile it begins, and the last may go on far beyond that.
template <class Reducer>
struct ReduceRuns : TileOfWrites<Reducer> {
  using Base = TileOfWrites<Reducer>;
  using Base::reducer;
  using Base::writes;
  using typename Base::Column;
  using typename Base::Shared;
  using typename Base::Total;

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    const int64_t first = this->first_write(block);
    const int runs = find_runs(block, first, shared);
    if (runs == 0) return;
    const int64_t last = shared.targets[runs - 1];
    const bool goes_on = last != writes.format.targets && this->target_at(first + kThreads) == last;
    Block::Local<Column> columns;
    Block::Local<Total> open;
    block.each_thread([&](int thread) {
      const Column& column = columns[thread] = this->column_of(block, thread);
      if (column.group < 0) return;
      byte* dst = writes.dst + this->offset_of(writes.column_dst, column.number);
      // The first group takes the last run, and takes it last.
      const int left = runs - 1 - column.group;
      SLICEKIT_ROLLED
      for (int run = left < 0 ? runs : left % this->groups(); run < runs; run += this->groups())
        open[thread] = reduce_run(dst, run, goes_on && run == runs - 1, column, shared);
    });
    if (goes_on) finish_run(block, first + kThreads, last, columns, open, shared);
  }

 private:
  SLICEKIT_DEVICE int find_runs(const Block& block, int64_t first, Shared& shared) const {
    Block::Local<int64_t> targets;
    Block::Local<bool> is_head;
    Block::Local<int> numbers;
    block.each_thread([&](int thread) {
      const int64_t at = first + thread;
      targets[thread] = this->target_at(at);
      numbers[thread] = is_head[thread] = at == 0 || this->target_at(at - 1) != targets[thread];
      if (targets[thread] != writes.format.targets) this->find_source(at, thread, shared);
    });
    const int runs = block.scan(numbers);
    block.each_thread([&](int thread) {
      if (thread == 0) shared.heads[runs] = kThreads;
      if (!is_head[thread]) return;
      shared.heads[numbers[thread]] = thread;
      shared.targets[numbers[thread]] = targets[thread];
    });
    return runs;
  }

  SLICEKIT_DEVICE Total reduce_run(byte* dst, int run, bool is_open, const Column& column,
                                   const Shared& shared) const {
    const int64_t target = shared.targets[run];
    if (target == writes.format.targets) return {};
    dst += target * writes.format.spacing;
    const auto old = this->forgets ? from_bits<typename Reducer::Target>(this->identity)
                                   : reducer.read_target(dst);
    const auto start = [&] {
      return resumes(target) ? read<Total>(open_total(writes.sorted.before, column))
                             : reducer.of_target(old);
    };
    const Total total =
        this->reduced(start, shared.heads[run], shared.heads[run + 1], column, shared);
    if (!is_open) store_total(dst, target, total, column);
    return total;
  }

  static SLICEKIT_DEVICE byte* open_total(const Handover& handover, const Column& column) {
    static_assert(sizeof(Total) <= kLargestTotal);
    return handover.totals + column.number * kLargestTotal;
  }

  SLICEKIT_DEVICE bool resumes(int64_t target) const {
    const Seam* seam = writes.sorted.before.seam;
    return seam != nullptr && read<int64_t>(&seam->open_target) == target + 1;
  }

  /// A total that the next round goes on with is handed over as it is, so that it is rounded once.
  SLICEKIT_DEVICE void store_total(byte* dst, int64_t target, const Total& total,
                                   const Column& column) const {
    Seam* seam = writes.sorted.after.seam;
    if (seam == nullptr || writes.format.target_of(read<std::uint64_t>(&seam->key)) != target)
      return reducer.write_target(dst, total);
    write(open_total(writes.sorted.after, column), total);
    write(&seam->open_target, target + 1);
  }

  /// How many threads `holds` is true for.
  template <class Predicate>
  static SLICEKIT_DEVICE int count_threads(const Block& block, const Predicate& holds) {
    Block::Local<int> counts;
    block.each_thread([&](int thread) { counts[thread] = holds(thread); });
    return block.scan(counts);
  }

  SLICEKIT_DEVICE void finish_run(const Block& block, int64_t at, int64_t target,
                                  Block::Local<Column>& columns, Block::Local<Total>& open,
                                  Shared& shared) const {
    SLICEKIT_ROLLED
    for (int length = kThreads; length == kThreads;) {
      length = count_threads(block, [&](int thread) {
        const bool belongs = this->target_at(at + thread) == target;
        if (belongs) this->find_source(at + thread, thread, shared);
        return belongs;
      });
      block.each_thread([&](int thread) {
        if (columns[thread].group != 0 || length == 0) return;
        open[thread] =
            this->reduced([&] { return open[thread]; }, 0, length, columns[thread], shared);
      });
      at += length;
      if constexpr (Reducer::kJoinsTotals) {
        if (length == kThreads && this->totals) at = add_tiles(block, at, target, columns, open);
      }
    }
    block.each_thread([&](int thread) {
      if (columns[thread].group != 0) return;
      const int64_t offset = this->offset_of(writes.column_dst, columns[thread].number);
      store_total(writes.dst + offset + target * writes.format.spacing, target, open[thread],
                  columns[thread]);
    });
  }

  /// Takes the totals of the tiles from `at` on that have no other target, and returns their end.
  SLICEKIT_DEVICE int64_t add_tiles(const Block& block, int64_t at, int64_t target,
                                    Block::Local<Column>& columns,
                                    Block::Local<Total>& open) const {
    const int tiles = count_threads(
        block, [&](int tile) { return this->target_at(at + (tile + 1) * kThreads - 1) == target; });
    block.each_thread([&](int thread) {
      if (columns[thread].group != 0) return;
      const Total* next = this->total_of_tile(at, columns[thread]);
      for (int tile = 0; tile < tiles; ++tile)
        open[thread] = reducer.combined(open[thread], read<Total>(next + tile * writes.columns));
    });
    return at + int64_t{tiles} * kThreads;
  }
};

}  // namespace slicekit::cuda
