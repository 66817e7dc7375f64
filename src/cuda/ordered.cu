// Reductions whose targets repeat, in the index's order. The writes are sorted by target, and each
// run of one target is reduced in registers by the thread in whose chunk it starts.
#include "cuda/keys.hpp"
#include "cuda/methods.hpp"
#include "cuda/reducers.hpp"
#include "cuda/resolver.hpp"
#include "cuda/sort.hpp"

namespace slicekit::cuda {
namespace {

constexpr int kBatch = 4;

struct ListKeys {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const Batch<kBatch> found(keys.addressing, keys.space, block * kBatch * kThreads + thread);
    for (int i = 0; i < kBatch; ++i) {
      const int64_t target =
          found.is_inside[i] ? found.dst[i] - keys.first_target : keys.format.targets;
      const int64_t number = found.first + i * kThreads;
      if (found.is_present[i]) write(listed + number, keys.format.key(target, number));
    }
  }

  std::uint64_t* listed;
  Keys keys;
};

/// The sorted writes in chunks of `length`. An item is one word of one chunk.
struct Chunks {
  Chunks(const Work& work, const std::uint64_t* keys, int64_t chunk_length)
      : sorted(keys),
        format(work),
        dst(work.dst + format.lowest),
        src(work.src),
        length(chunk_length) {
    Axes writes;
    Axes items;
    for (const Axis& axis : work.axes) {
      (may_repeat(axis) ? writes : items).push_back(axis);
      if (axis.is_table) items.push_back({{ceil_div(format.writes, length), 0, 0}, true});
    }
    source = carries.add(work.steps(writes, &Loop::src));
    Steps steps[4];
    for (int i = items.size() - 1; i >= 0; --i) {
      const Loop& loop = items[i].loop;
      const bool is_chunk = items[i].is_table;
      const int64_t strides[] = {loop.dst, loop.src, is_chunk ? length : 0, is_chunk ? 0 : columns};
      for (int k = 0; k < 4; ++k) steps[k].insert(0, {loop.count, strides[k]});
      count *= loop.count;
      columns *= is_chunk ? 1 : loop.count;
    }
    column_dst = carries.add(steps[0]);
    column_src = carries.add(steps[1]);
    first_write = carries.add(steps[2]);
    column = carries.add(steps[3]);
  }

  /// Past either end it is a key that belongs to no target.
  SLICEKIT_DEVICE std::uint64_t key_at(int64_t at) const {
    return at >= 0 && at < format.writes ? read<std::uint64_t>(sorted + at)
                                         : format.key(format.targets, 0);
  }
  SLICEKIT_DEVICE int64_t target_at(int64_t at) const { return format.target_of(key_at(at)); }
  SLICEKIT_DEVICE int64_t source_of(std::uint64_t key) const {
    return evaluate(carries, source, format.write_of(key));
  }

  const std::uint64_t* sorted;
  KeyFormat format;
  byte* dst;
  const byte* src;
  int64_t length;
  int64_t count = 1;
  int64_t columns = 1;
  Formula source;  ///< Of a write's number. The others are of an item's.
  Formula column_dst;
  Formula column_src;
  Formula first_write;
  Formula column;
  Carries<kMostCarries> carries;
};

/// Totals of the spans of 2^`bits` sorted writes that have one target, so that threads share the
/// long runs. There are none if `totals` is null.
template <class Total>
struct Spans {
  SLICEKIT_DEVICE Total* at(int64_t write, int64_t column, int64_t columns) const {
    return totals + (write >> bits) * columns + column;
  }

  Total* totals = nullptr;
  int bits = 0;
};

template <class Reducer>
struct ReduceSpans {
  using Total = typename Reducer::Total;

  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const int64_t item = block * kThreads + thread;
    if (item >= chunks.count) return;
    const int64_t first = evaluate(chunks.carries, chunks.first_write, item);
    const int64_t target = chunks.target_at(first);
    if (target == chunks.format.targets || target != chunks.target_at(first + chunks.length - 1))
      return;
    const byte* src = chunks.src + evaluate(chunks.carries, chunks.column_src, item);
    Total total{};
    SLICEKIT_ROLLED
    for (int64_t at = first; at < first + chunks.length; at += kBatch) {
      std::uint64_t keys[kBatch];
      typename Reducer::Source values[kBatch];
      for (int i = 0; i < kBatch; ++i) keys[i] = read<std::uint64_t>(chunks.sorted + at + i);
      for (int i = 0; i < kBatch; ++i)
        values[i] = reducer.read_source(src + chunks.source_of(keys[i]));
      for (int i = 0; i < kBatch; ++i) {
        const Total next = reducer.of_source(values[i]);
        total = at + i == first ? next : reducer.combined(total, next);
      }
    }
    write(spans.at(first, evaluate(chunks.carries, chunks.column, item), chunks.columns), total);
  }

  Reducer reducer;
  Spans<Total> spans;
  Chunks chunks;
};

template <class Reducer, int kLoads>
struct ReduceRuns {
  using Total = typename Reducer::Total;

  /// What a thread is reducing: `target` is that of the write before `at`.
  struct Run {
    byte* dst;
    const byte* src;
    int64_t at;
    int64_t target;
    bool is_open;
    Total total;
  };

  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const int64_t item = block * kThreads + thread;
    if (item >= chunks.count) return;
    const int64_t first = evaluate(chunks.carries, chunks.first_write, item);
    Run run{chunks.dst + evaluate(chunks.carries, chunks.column_dst, item),
            chunks.src + evaluate(chunks.carries, chunks.column_src, item),
            first,
            chunks.target_at(first - 1),
            false,
            {}};
    SLICEKIT_ROLLED
    while (run.is_open || run.at < first + chunks.length) {
      const bool has_span = run.is_open && spans.totals != nullptr && (run.at & span_mask()) == 0;
      if (!has_span || !try_span(run, item)) step(run, run.at < first + chunks.length);
    }
  }

  SLICEKIT_DEVICE int64_t span_mask() const { return (int64_t{1} << spans.bits) - 1; }

  SLICEKIT_DEVICE bool try_span(Run& run, int64_t item) const {
    if (chunks.target_at(run.at + span_mask()) != run.target) return false;
    const int64_t column = evaluate(chunks.carries, chunks.column, item);
    run.total = reducer.combined(run.total, read<Total>(spans.at(run.at, column, chunks.columns)));
    run.at += span_mask() + 1;
    return true;
  }

  /// Takes the next few writes. A run is stored when the first write after it is seen.
  SLICEKIT_DEVICE void step(Run& run, bool may_start) const {
    const KeyFormat& format = chunks.format;
    std::uint64_t keys[kLoads];
    typename Reducer::Target targets[kLoads];
    typename Reducer::Source values[kLoads];
    bool starts[kLoads];
    bool is_mine[kLoads];
    for (int i = 0; i < kLoads; ++i) keys[i] = chunks.key_at(run.at + i);
    for (int i = 0; i < kLoads; ++i) {
      const int64_t target = format.target_of(keys[i]);
      starts[i] = target != (i == 0 ? run.target : format.target_of(keys[i - 1]));
      is_mine[i] = starts[i] ? may_start && target != format.targets
                   : i == 0  ? run.is_open
                             : is_mine[i - 1];
      if (is_mine[i]) values[i] = reducer.read_source(run.src + chunks.source_of(keys[i]));
      if (is_mine[i] && starts[i])
        targets[i] = reducer.read_target(run.dst + target * format.spacing);
    }
    for (int i = 0; i < kLoads; ++i) {
      if (starts[i] && run.is_open)
        reducer.write_target(run.dst + run.target * format.spacing, run.total);
      run.is_open = is_mine[i];
      run.target = format.target_of(keys[i]);
      if (is_mine[i] && starts[i]) run.total = reducer.of_target(targets[i]);
      if (is_mine[i]) run.total = reducer.combined(run.total, reducer.of_source(values[i]));
    }
    run.at += kLoads;
  }

  Reducer reducer;
  Spans<Total> spans;
  Chunks chunks;
};

/// True if the totals of a run's parts may be combined with each other.
bool may_share_runs(const Work& work, bool is_deterministic) {
  const AnyReducer types(work);
  const Reduce reduce = work.operation.reduce;
  const bool is_exact = compares(reduce) || types.held.kind() <= DType::Kind::Integer;
  return types.held == types.operand && (is_exact || (reduce == Reduce::Add && !is_deterministic));
}

}  // namespace

OrderedReduction::OrderedReduction(const Work& work) : memory_(2 * KeyFormat(work).writes) {
  const ListKeys kernel{memory_.data(), Keys(work)};
  const KeyFormat& format = kernel.keys.format;
  launch(ceil_div(format.writes, kBatch * kThreads), kernel);
  sorted_ = sort_keys(memory_.data(), format.writes, format.write_bits, format.target_bits);
}

void OrderedReduction::run(Work& work, bool is_deterministic) const {
  const int64_t writes = KeyFormat(work).writes;
  const bool shares = writes > 1024 && may_share_runs(work, is_deterministic);
  visit_reducer(work, [&]<class Reducer>(const Reducer& reducer) {
    using Total = typename Reducer::Total;
    Spans<Total> spans;
    std::optional<Buffer<Total>> totals;
    if (shares) {
      // With spans of about the root of the count, a run has as many as one has writes.
      spans.bits = std::clamp<int>(std::bit_width<std::uint64_t>(writes) / 2 - 1, 6, 10);
      const Chunks chunks(work, sorted_, int64_t{1} << spans.bits);
      spans.totals = totals.emplace(chunks.count).data();
      launch(ceil_div(chunks.count, kThreads), ReduceSpans<Reducer>{reducer, spans, chunks});
    }
    constexpr int kLoads = sizeof(typename Reducer::Source) < kWidestWord ? 4 : 2;
    const bool is_large = work.count() > int64_t{1} << 22;
    const Chunks chunks(work, sorted_, is_large ? 4 * kBatch : kBatch);
    launch(ceil_div(chunks.count, kThreads), ReduceRuns<Reducer, kLoads>{reducer, spans, chunks});
  });
}

}  // namespace slicekit::cuda
