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

/// A batch of these follows the keys, so that threads may read on without asking where they end.
constexpr std::uint64_t kLastKey = ~std::uint64_t{0};

struct ListKeys {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const Batch<kBatch> found(keys.addressing, keys.space, block * kBatch * kThreads + thread);
    for (int i = 0; i < kBatch; ++i) {
      const int64_t target =
          found.is_inside[i] ? found.dst[i] - keys.first_target : keys.format.targets;
      const int64_t number = found.first + i * kThreads;
      if (found.is_present[i]) write(listed + number, keys.format.key(target, number));
    }
    if (block > 0 || thread >= kBatch) return;
    for (std::uint64_t* half : {listed, spare})
      write(half + keys.format.writes + thread, +kLastKey);
  }

  std::uint64_t* listed;
  std::uint64_t* spare;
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

  SLICEKIT_DEVICE std::uint64_t key_at(int64_t at) const {
    return read<std::uint64_t>(sorted + at);
  }
  SLICEKIT_DEVICE int64_t target_at(int64_t at) const { return format.target_of(key_at(at)); }

  /// Reads the values of up to `most` writes whose keys are below `bound`, and returns how many.
  template <class Reducer>
  SLICEKIT_DEVICE int read_sources(const Reducer& reducer, const byte* from, int64_t at, int most,
                                   std::uint64_t bound,
                                   typename Reducer::Source (&values)[kBatch]) const {
    std::uint64_t keys[kBatch];
    int64_t offsets[kBatch];
    int found = 0;
    for (int i = 0; i < kBatch; ++i) keys[i] = key_at(at + i);
    for (int i = 0; i < kBatch; ++i) {
      found += i < most && keys[i] < bound;
      offsets[i] = format.write_of(keys[i]) * source.stride;
    }
    for (int i = 0; i < kBatch && !source.is_linear(); ++i)
      offsets[i] = evaluate(carries, source, format.write_of(keys[i]));
    for (int i = 0; i < kBatch; ++i) {
      if (i < found) values[i] = reducer.read_source(from + offsets[i]);
    }
    return found;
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

/// Totals of the spans of `length` sorted writes that have one target, so that threads share the
/// long runs. By default the spans are longer than any run.
template <class Total>
struct Spans {
  SLICEKIT_DEVICE Total* at(int64_t write, int64_t column, int64_t columns) const {
    return totals + (write >> bits) * columns + column;
  }

  Total* totals = nullptr;
  int bits = 62;
  int64_t length = int64_t{1} << bits;
};

template <class Reducer>
struct ReduceSpans {
  using Total = typename Reducer::Total;

  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const int64_t item = block * kThreads + thread;
    if (item >= chunks.count) return;
    const int64_t first = evaluate(chunks.carries, chunks.first_write, item);
    if (first + chunks.length > chunks.format.writes) return;
    const int64_t target = chunks.target_at(first);
    if (target == chunks.format.targets || target != chunks.target_at(first + chunks.length - 1))
      return;
    const byte* src = chunks.src + evaluate(chunks.carries, chunks.column_src, item);
    Total total{};
    SLICEKIT_ROLLED
    for (int64_t at = first; at < first + chunks.length; at += kBatch) {
      typename Reducer::Source values[kBatch]{};
      chunks.read_sources(reducer, src, at, kBatch, kLastKey, values);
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

template <class Reducer>
struct ReduceRuns {
  using Total = typename Reducer::Total;

  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const int64_t item = block * kThreads + thread;
    if (item >= chunks.count) return;
    const KeyFormat& format = chunks.format;
    int64_t at = evaluate(chunks.carries, chunks.first_write, item);
    const int64_t end = std::min(at + chunks.length, format.writes);
    const std::uint64_t begun = at > 0 ? format.key(chunks.target_at(at - 1) + 1, 0) : 0;
    if (chunks.key_at(end - 1) < begun) return;
    while (chunks.key_at(at) < begun) ++at;
    byte* dst = chunks.dst + evaluate(chunks.carries, chunks.column_dst, item);
    const byte* src = chunks.src + evaluate(chunks.carries, chunks.column_src, item);
    SLICEKIT_ROLLED
    while (at < end) {
      const int64_t target = chunks.target_at(at);
      if (target == format.targets) return;
      at = reduce_run(dst + target * format.spacing, src, item, at, format.key(target + 1, 0));
    }
  }

  /// Takes the writes from `at` on whose keys are below `bound`, and returns where they end.
  SLICEKIT_DEVICE int64_t reduce_run(byte* dst, const byte* src, int64_t item, int64_t at,
                                     std::uint64_t bound) const {
    const typename Reducer::Target old = reducer.read_target(dst);
    Total total{};
    SLICEKIT_ROLLED
    for (bool is_first = true;; is_first = false) {
      const int64_t room = spans.length - (at & (spans.length - 1));
      if (room == spans.length && room <= chunks.format.writes - at &&
          chunks.key_at(at + room - 1) < bound) {
        const int64_t column = evaluate(chunks.carries, chunks.column, item);
        total = reducer.combined(is_first ? reducer.of_target(old) : total,
                                 read<Total>(spans.at(at, column, chunks.columns)));
        at += room;
        continue;
      }
      const int most = room < kBatch ? static_cast<int>(room) : kBatch;
      typename Reducer::Source values[kBatch];
      const int count = chunks.read_sources(reducer, src, at, most, bound, values);
      if (is_first) total = reducer.of_target(old);
      for (int i = 0; i < kBatch; ++i) {
        if (i < count) total = reducer.combined(total, reducer.of_source(values[i]));
      }
      at += count;
      if (count < most) break;
    }
    reducer.write_target(dst, total);
    return at;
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
  return reduce != Reduce::Mean && types.held == types.operand &&
         (is_exact || (reduce == Reduce::Add && !is_deterministic));
}

}  // namespace

std::shared_ptr<const std::uint64_t> sort_writes(const Work& work) {
  const Keys keys(work);
  const KeyFormat& format = keys.format;
  const Buffer<std::uint64_t> halves(2 * (format.writes + kBatch));
  const ListKeys kernel{halves.data(), halves.data() + format.writes + kBatch, keys};
  launch(ceil_div(format.writes, kBatch * kThreads), kernel);
  return {halves.memory, sort_keys(kernel.listed, kernel.spare, format.writes, format.write_bits,
                                   format.target_bits)};
}

void reduce_in_order(Work& work, const std::uint64_t* sorted, bool is_deterministic) {
  const int64_t writes = KeyFormat(work).writes;
  const bool shares = writes > 1024 && may_share_runs(work, is_deterministic);
  visit_reducer(work, [&]<class Reducer>(const Reducer& reducer) {
    using Total = typename Reducer::Total;
    Spans<Total> spans;
    std::optional<Buffer<Total>> totals;
    if (shares) {
      // With spans of about the root of the count, a run has as many as one has writes.
      const int bits = std::clamp<int>(std::bit_width<std::uint64_t>(writes) / 2 - 1, 6, 10);
      const Chunks chunks(work, sorted, int64_t{1} << bits);
      spans = {totals.emplace(chunks.count).data(), bits};
      launch(ceil_div(chunks.count, kThreads), ReduceSpans<Reducer>{reducer, spans, chunks});
    }
    const bool is_large = work.count() > int64_t{1} << 22;
    const Chunks chunks(work, sorted, is_large ? 4 * kBatch : kBatch);
    launch(ceil_div(chunks.count, kThreads), ReduceRuns<Reducer>{reducer, spans, chunks});
  });
}

}  // namespace slicekit::cuda
