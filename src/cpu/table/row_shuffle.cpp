#include "cpu/table/row_shuffle.hpp"

#include <algorithm>

#include "cpu/table/batch.hpp"

namespace slicekit::cpu {
namespace {

/// The steps for a longer row would not stay in the cache.
constexpr int64_t kLongestRow = 64 * KiB;

/// A step takes about as long as moving this many words one by one.
constexpr int64_t kFewestWords = 3;

}  // namespace

RowShuffle::RowShuffle(const DirectRun& row, const Term& term) {
  const int64_t word = row.word;
  const int64_t axis_bytes = term.bounds.last_start() * term.stride + word;
  if (runner_ == nullptr || row.dense_stride != word || row.indexed_step != 0 ||
      kFewestWords * word > ShuffleStep::kStored || row.count * word > kLongestRow ||
      axis_bytes < ShuffleStep::kLoaded || axis_bytes > 16 * kLongestRow || term.stride != word)
    return;
  Batch batch;
  // Each step's vector ends inside the row, and each batch holds the words of its last step.
  while ((row.count - entries_) * word >= ShuffleStep::kStored) {
    if (entries_ + ShuffleStep::kStored > batch.first + batch.count)
      batch.draw({&term, 1}, entries_, std::min(Batch::kEntries, row.count - entries_), {});
    const std::span offsets(batch.offsets + (entries_ - batch.first), ShuffleStep::kStored / word);
    if (batch.has_marks || !try_adding_step(offsets, word, axis_bytes)) {
      entries_ = 0;
      return;
    }
  }
}

/// Takes as many of the words as one load reaches. Returns false if the steps so far move too few.
bool RowShuffle::try_adding_step(std::span<const int64_t> offsets, int64_t word,
                                 int64_t axis_bytes) {
  int64_t lowest = offsets[0];
  int64_t highest = lowest;
  int64_t taken = 1;
  for (; taken < std::ssize(offsets); ++taken) {
    const int64_t offset = offsets[taken];
    if (std::max(highest, offset) + word - std::min(lowest, offset) > ShuffleStep::kLoaded) break;
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
  }
  ShuffleStep& step = steps_.emplace_back();
  step.dst = static_cast<std::int32_t>(entries_ * word);
  step.src = static_cast<std::int32_t>(std::min(lowest, axis_bytes - ShuffleStep::kLoaded));
  std::memset(step.control, ShuffleStep::kUnused, sizeof(step.control));
  for (int64_t entry = 0, stored = 0; entry < taken; ++entry) {
    for (auto from = static_cast<unsigned>(offsets[entry] - step.src); stored < (entry + 1) * word;
         ++from, ++stored)
      step.control[from / ShuffleStep::kStored][stored] = from % ShuffleStep::kStored;
  }
  entries_ += taken;
  return entries_ + 8 * kFewestWords >= std::ssize(steps_) * kFewestWords;
}

}  // namespace slicekit::cpu
