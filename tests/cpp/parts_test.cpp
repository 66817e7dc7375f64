// Writes of parts against plain loops, on each instruction set, with every operand at a guard page.
#include <cstring>

#include "core/text.hpp"
#include "on_each_target.hpp"

namespace slicekit::testing {
namespace {

using Numbers = std::vector<int64_t>;

/// `target[dst] = reduce(target[dst], table[src] * scales)`. The numbers are small and whole, so
/// every type holds their sums exactly until the last rounding.
struct Graph {
  int64_t width;
  Numbers target;
  Numbers table;
  Numbers scales;
  Numbers src;
  Numbers dst;
  WriteOptions options;
};

double combined(Reduce reduce, double total, double value) {
  if (reduce == Reduce::None) return value;
  if (reduce == Reduce::Min) return std::min(total, value);
  return reduce == Reduce::Max ? std::max(total, value) : total + value;
}

std::vector<double> by_plain_loop(const Graph& graph) {
  std::vector<double> totals(graph.target.begin(), graph.target.end());
  Numbers counts(totals.size(), int64_t{graph.options.include_self});
  for (size_t entry = 0; entry < graph.src.size(); ++entry) {
    for (int64_t k = 0; k < graph.width; ++k) {
      const int64_t to = graph.dst[entry] * graph.width + k;
      const auto value = static_cast<double>(graph.table[graph.src[entry] * graph.width + k] *
                                             graph.scales[entry]);
      totals[to] = counts[to]++ == 0 ? value : combined(graph.options.reduce, totals[to], value);
    }
  }
  for (size_t i = 0; graph.options.reduce == Reduce::Mean && i < totals.size(); ++i)
    totals[i] /= static_cast<double>(std::max<int64_t>(counts[i], 1));
  return totals;
}

class Parts : public OnEachTarget {
 protected:
  Numbers numbers(int64_t count, int64_t lowest, int64_t end) {
    Numbers values(count);
    std::ranges::generate(values, [&] { return lowest + jobs_.below(end - lowest); });
    return values;
  }

  template <class T>
  Array array_of(std::vector<T> values, const Shape& shape, DType dtype) {
    Array array = jobs_.array(shape, dtype);
    const DType own = DType::of<T>();
    set(array, {}, Array(values.data(), own, shape, Array::contiguous_strides(shape, own)));
    return array;
  }

  Array positions(const Numbers& values) {
    return array_of(values, {std::ssize(values)}, jobs_.pick({DType::Int32, DType::Int64}));
  }

  Graph draw_graph(bool is_blank) {
    const int64_t width = jobs_.pick({1, 2, 3, 4, 7, 8, 9, 16, 33, 40, 64, 65, 129, 300});
    const int64_t entries = 1 + jobs_.below(jobs_.pick({300, 30'000, 30'000, 300'000}) / width);
    const int64_t targets = 1 + entries / jobs_.pick({1, 5, 700});
    const int64_t rows = 1 + jobs_.below(50);
    const Reduce reduce = jobs_.pick({Reduce::Add, Reduce::Add, Reduce::Mean, Reduce::Min,
                                      Reduce::Max, is_blank ? Reduce::Add : Reduce::None});
    return {width,
            numbers(targets * width, 0, is_blank ? 1 : 9),
            numbers(rows * width, 1, 9),
            numbers(entries, 1, jobs_.pick({2, 4})),
            numbers(entries, 0, rows),
            numbers(entries, 0, targets),
            {.reduce = reduce, .include_self = !is_blank && jobs_.pick({true, false})}};
  }

  /// Unsorted, sorted, or as segments.
  Item draw_targets(Graph& graph) {
    const int64_t kind = jobs_.below(3);
    if (kind > 0) std::ranges::sort(graph.dst);
    if (kind < 2) return positions(graph.dst);
    Numbers offsets(graph.target.size() / graph.width + 1);
    for (const int64_t target : graph.dst) ++offsets[target + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    return segments(positions(offsets));
  }
};

TEST_P(Parts, GatherScaleAndReduce) {
  const int64_t teams = cpu::count_of_teams();
  for (int i = 0; i < 300 && !HasFailure(); ++i) {
    const bool is_blank = i % 2 == 0;
    const DType dtype =
        jobs_.pick({DType::Float32, DType::Float64, DType::Float16, DType::BFloat16});
    Graph graph = draw_graph(is_blank);
    const Index index{draw_targets(graph)};
    const auto rows = [&]<class T>(const std::vector<T>& values) {
      return array_of(values, {std::ssize(values) / graph.width, graph.width}, dtype);
    };
    Part part{rows(graph.table), {positions(graph.src)}};
    if (std::ranges::max(graph.scales) > 1)
      part.scale = array_of(graph.scales, {std::ssize(graph.scales), 1},
                            jobs_.pick({dtype, DType(DType::Float32)}));
    Array result = rows(graph.target);
    if (is_blank) {
      result = embed(part, result.shape(), index, graph.options);
    } else {
      set(result, index, part, graph.options);
    }
    EXPECT_TRUE(bytes_of(result) == bytes_of(rows(by_plain_loop(graph))))
        << "job " << i << ": " << explain(result, index, part, graph.options);
  }
  EXPECT_GT(cpu::count_of_teams(), teams);
}

TEST_P(Parts, AnyIndexOnBothSides) {
  for (int i = 0; i < 600 && !HasFailure(); ++i) {
    const Job job =
        jobs_.draw(jobs_.pick({DType::UInt8, DType::Int16, DType::Int32, DType::Int64}));
    const Array source = jobs_.array(job.x.shape(), job.x.dtype());
    const WriteOptions options{jobs_.pick({Reduce::None, Reduce::Add, Reduce::Max}), job.mode};
    const Array expected = updated(job.x, job.index, get(source, job.index, {job.mode}), options);
    set(job.x, job.index, Part{source, job.index, {}, {job.mode}}, options);
    EXPECT_TRUE(bytes_of(get(job.x, {})) == bytes_of(expected)) << "job " << i;
  }
}

TEST_P(Parts, MaskedCopyOfWords) {
  for (int64_t word = 1; word <= 40; ++word) {
    const int64_t count = 64 + jobs_.below(700);
    const Numbers truths = numbers(count, 0, 2);
    const Index mask{array_of(truths, {count}, DType::Bool)};
    const Array source = jobs_.array({count, word}, DType::UInt8);
    const Array target = jobs_.array({count, word}, DType::UInt8);
    Bytes expected = bytes_of(target);
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(&expected[i * word], source.bytes() + i * word, truths[i] * word);
    set(target, mask, Part{source, mask});
    EXPECT_TRUE(bytes_of(target) == expected) << "words of " << word;
  }
}

INSTANTIATE_TEST_SUITE_P(OnTarget, Parts, ::testing::ValuesIn(cpu::simd_targets()),
                         [](const auto& target) { return target.param; });

}  // namespace
}  // namespace slicekit::testing
