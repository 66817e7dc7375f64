#include "cpu/table/mirror.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "core/layout.hpp"
#include "cpu/kernels/kernel.hpp"
#include "cpu/kernels/offsets.hpp"
#include "cpu/table/batch.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu {
namespace {

/// Finding a row's totals takes longer than mirroring this many elements, or fewer if all the
/// totals stay in the cache.
constexpr double kElementsForRow = 3;
constexpr double kElementsForCachedRow = 0.5;

/// Preparing a row plan takes longer than mirroring this many.
constexpr int64_t kElementsForPlan = 256;

/// From this length on, a row plan's vectors make up for that.
constexpr int64_t kLongRow = 5;

constexpr int64_t kMirroredAtOnce = 2048;

/// Which elements have changed cannot be foreseen, so the others are stored to a spare place.
template <class Word>
void store_changes(byte* dst, const byte* before, const byte* after, int64_t bytes) {
  byte spare[sizeof(Word)];
  for (int64_t at = 0; at < bytes; at += sizeof(Word)) {
    const auto word = load<Word>(after + at);
    byte* const places[] = {spare, dst + at};
    store(places[word != load<Word>(before + at)], word);
  }
}

/// What the first entries suggest about a plan's targets.
struct Sample {
  static constexpr int64_t kEntries = 128;

  explicit Sample(const TablePlan& plan) {
    Batch batch;
    batch.draw(plan.terms, 0, std::min(kEntries, plan.entries), {});
    const std::span offsets(batch.offsets, batch.count);
    is_sorted = never_fall(offsets.data(), batch.count);
    std::ranges::sort(offsets);
    // All entries that lie outside have one mark, and so count as repeats.
    is_scattered = 8 * std::ssize(std::ranges::unique(offsets)) <= batch.count;
  }

  bool is_sorted;
  bool is_scattered;
};

}  // namespace

bool Mirror::suits(const TablePlan& plan, const Array& target) {
  if (target.size() <= kElementsForPlan && plan.entries <= Sample::kEntries)
    return is_contiguous(target);
  const int64_t window = plan.elements_of_window();
  const double share =
      static_cast<double>(target.size()) / static_cast<double>(plan.entries * window);
  if (share > kElementsForRow || iterations(plan.block.loops) >= kLongRow * window ||
      !is_contiguous(target))
    return false;
  const Sample sample(plan);
  // A row plan needs no search for sorted targets, and sums each run in registers.
  if (sample.is_sorted && window == 1) return false;
  return sample.is_scattered || share <= kElementsForCachedRow;
}

Mirror::Mirror(const Array& target, DType wide, bool is_blank)
    : target_(target), wide_(Array::empty(target.shape(), wide)) {
  if (!is_blank) before_.resize(target.size_in_bytes());
  const DType narrow = target.dtype();
  const CastFunction widen = cast_function(wide, narrow);
  const CastFunction round = cast_function(narrow, wide);
  for_each_piece([&](int64_t first, int64_t count) {
    byte* piece = wide_.bytes() + first * wide.size();
    if (is_blank) return void(std::memset(piece, 0, count * wide.size()));
    widen(piece, target.bytes() + first * narrow.size(), narrow.size(), count);
    round(before_.data() + first * narrow.size(), piece, wide.size(), count);
  });
}

void Mirror::store() const {
  const int64_t size = target_.dtype().size();
  const int64_t wide_size = wide_.dtype().size();
  const CastFunction round = cast_function(target_.dtype(), wide_.dtype());
  const auto store_some = size == 1 ? store_changes<std::uint8_t> : store_changes<std::uint16_t>;
  for_each_piece([&](int64_t first, int64_t count) {
    byte* dst = target_.bytes() + first * size;
    const byte* piece = wide_.bytes() + first * wide_size;
    if (before_.empty()) return round(dst, piece, wide_size, count);
    byte after[kMirroredAtOnce * sizeof(std::uint16_t)];
    round(after, piece, wide_size, count);
    store_some(dst, before_.data() + first * size, after, count * size);
  });
}

void Mirror::for_each_piece(FunctionRef<void(int64_t first, int64_t count)> visit) const {
  const int64_t size = target_.size();
  parallel(threads_for(2.0 * static_cast<double>(wide_.size_in_bytes())), [&](Share share) {
    for (int64_t first = share.begin(size), end = share.end(size); first < end;
         first += kMirroredAtOnce)
      visit(first, std::min(kMirroredAtOnce, end - first));
  });
}

}  // namespace slicekit::cpu
