// The gradient of a scale: for each entry, the dot product of two rows that are looked up.
#include "cuda/addressing.hpp"
#include "cuda/methods.hpp"
#include "cuda/reducers.hpp"

namespace slicekit::cuda {
namespace {

constexpr int kInFlight = 2;

/// Where one factor's row is for each dot product.
struct Rows {
  const byte* data;
  int64_t step;  ///< From each word of the row to the next.
  Formula start;
  Listed listed;
};

/// A few neighbouring threads share a row, and the block then adds up their sums.
template <class T, int kCount>
struct Dots {
  using Word = typename FloatWords<T, kCount>::Word;

  struct Shared {
    float sums[kThreads];
  };

  SLICEKIT_DEVICE void operator()(const Block& block, Shared& shared) const {
    const int down = across.quotient(kThreads);
    block.each_thread([&](int thread) {
      const auto place = across.divide(thread);
      const int64_t item = block.number() * down + place.quotient;
      if (item < count) shared.sums[thread] = sum_from(place.remainder, item);
    });
    block.each_thread([&](int thread) {
      const int64_t item = block.number() * down + thread;
      if (thread >= down || item >= count) return;
      float total = 0;
      for (int i = 0; i < across.value(); ++i) total += shared.sums[thread * across.value() + i];
      byte* place = dst + evaluate(carries, target, item);
      is_wide ? write(place, total) : FloatWords<T, 1>::write_rounded(place, {total});
    });
  }

  /// Null for a row that lies outside its array.
  SLICEKIT_DEVICE const byte* row_at(const Rows& rows, int64_t item) const {
    const int64_t* offsets = rows.listed.offsets;
    const int64_t offset = offsets ? read<int64_t>(offsets + evaluate(carries, entry, item)) : 0;
    return offset == kOutside ? nullptr : rows.data + offset + evaluate(carries, rows.start, item);
  }

  static SLICEKIT_DEVICE Word word_at(const Rows& rows, const byte* row, int word) {
    return row ? read<Word>(row + word * rows.step) : from_bits<Word>(rows.listed.fill);
  }

  SLICEKIT_DEVICE float sum_from(int word, int64_t item) const {
    const byte* a = row_at(first, item);
    const byte* b = row_at(second, item);
    float sum = 0;
    SLICEKIT_ROLLED
    for (; word < words; word += kInFlight * across.value()) {
      Word pairs[kInFlight][2]{};
      for (int i = 0, at = word; i < kInFlight; ++i, at += across.value()) {
        if (at >= words) continue;
        pairs[i][0] = word_at(first, a, at);
        pairs[i][1] = word_at(second, b, at);
      }
      for (const auto& pair : pairs) {
        const auto left = FloatWords<T, kCount>::floats_of(pair[0]);
        const auto right = FloatWords<T, kCount>::floats_of(pair[1]);
        for (int i = 0; i < kCount; ++i) sum += left[i] * right[i];
      }
    }
    return sum;
  }

  byte* dst;
  bool is_wide;
  int64_t count;
  int words;
  Divisor<int> across;
  Rows first{};
  Rows second{};
  Formula target{};
  Formula entry{};
  Carries<kMostCarries> carries{};
};

/// One step of each loop around the rows. The entries have the strides of `entries`.
Steps steps_around(const RowPlan& plan, const Loops& entries, std::optional<Role> role) {
  Steps steps;
  const auto add = [&](const RowLoop& loop) {
    steps.push_back({loop.count, role ? loop.steps[*role] : 0});
  };
  std::ranges::for_each(plan.outer, add);
  for (const Loop& loop : entries) steps.push_back({loop.count, loop.src});
  std::ranges::for_each(without_summed(plan.row), add);
  return steps;
}

Steps steps_around(const RowPlan& plan, Role role) {
  return steps_around(plan, plan.sides[role].steps, role);
}

bool has_wide_words(const RowPlan& plan, Role role, const Listed& listed) {
  const Side& side = plan.sides[role];
  Alignment alignment;
  alignment.add(side.data);
  alignment.add(listed.strides | plan.summed * side.dtype.size());
  for (const Step& step : steps_around(plan, role)) alignment.add(step.stride);
  return plan.row.back().steps[role] == side.dtype.size() && alignment.bytes() == kWidestWord;
}

template <class T, int kCount>
void launch_dots(const RowPlan& plan, const Listed& first, const Listed& second) {
  const Side& target = plan.sides[kTarget];
  const int64_t count = iterations(plan.outer) * plan.entries * iterations(plan.row) / plan.summed;
  const auto words = static_cast<int>(plan.summed / kCount);
  // Each thread takes about four words, which share the cost of finding the rows.
  const int across = std::min<int>(std::bit_ceil<unsigned>(ceil_div(words, 4)), 32);
  Dots<T, kCount> kernel{target.data, target.dtype == DType::Float32, count, words,
                         Divisor<int>(across)};
  const auto rows_of = [&](Role role, const Listed& listed) {
    return Rows{plan.sides[role].data, plan.row.back().steps[role] * kCount,
                kernel.carries.add(steps_around(plan, role)), listed};
  };
  kernel.first = rows_of(kSource, first);
  kernel.second = rows_of(kScale, second);
  kernel.target = kernel.carries.add(steps_around(plan, kTarget));
  kernel.entry = kernel.carries.add(steps_around(plan, {{plan.entries, 0, 1}}, std::nullopt));
  launch(ceil_div(count, kThreads / across), kernel);
}

}  // namespace

void sum_dots(const RowPlan& plan, const Listed& first, const Listed& second) {
  const bool is_wide = has_wide_words(plan, kSource, first) && has_wide_words(plan, kScale, second);
  visit_float(plan.sides[kSource].dtype, [&]<class T>(T /*type*/) {
    is_wide ? launch_dots<T, kWidestWord / sizeof(T)>(plan, first, second)
            : launch_dots<T, 1>(plan, first, second);
  });
}

}  // namespace slicekit::cuda
