#include "cpu/table/mask_table.hpp"

#include <algorithm>

#include "cpu/threads.hpp"

namespace slicekit::cpu {
namespace {

/// With more bytes than this to each true element, listing those beats reading all the others.
/// Fewer are enough if one list serves many rows.
constexpr int64_t kSparseBytes = 96;
constexpr int64_t kSparseBytesIfReused = 24;

/// Bytes that each true element stands for, if they are one short run, or else zero. One value for
/// all the channels of a pixel counts too.
int64_t word_of(const TablePlan& plan) {
  const Nest& block = plan.block;
  if (!block.operation.is_move() || block.bytes_written() > kLongestMaskedWord) return 0;
  if (block.loops.empty()) return block.word;
  const Loop& inner = block.loops.back();
  const bool fills = plan.direction == Direction::Write && plan.dense_step() == 0 && inner.src == 0;
  return block.loops.size() == 1 && fills && inner.dst == block.word ? block.bytes_written() : 0;
}

MaskKernel vector_kernel(const TablePlan& plan, int64_t elements, int64_t word) {
  const Loops& loops = plan.mask.loops;
  if (word == 0 || loops.empty() || loops.back().dst != word || loops.back().count < 64)
    return nullptr;
  if (plan.entries != kUnknown && elements * word > plan.entries * kSparseBytes) return nullptr;
  const bool reads = plan.direction == Direction::Read;
  if (!reads && plan.dense_step() == 0) return mask_kernel(MaskMove::Fill, word);
  if (plan.dense_step() != word) return nullptr;
  return mask_kernel(reads ? MaskMove::Compress : MaskMove::Expand, word);
}

}  // namespace

MaskTable::MaskTable(const TablePlan& plan)
    : plan_(plan),
      elements_(iterations(plan.mask.loops)),
      chunks_(elements_),
      word_(word_of(plan)),
      kernel_(vector_kernel(plan, elements_, word_)) {}

bool MaskTable::try_listing_once(Batch& batch) const {
  const bool is_short = elements_ <= kLongestListed && !has_vector_kernel();
  // One thread reads the mask once, in place of all threads reading it for each outer iteration.
  if (!is_short && iterations(plan_.outer) <= threads_for(static_cast<double>(elements_)))
    return false;
  int64_t most = is_short ? kLongestListed : Batch::kEntries;
  if (has_vector_kernel()) most = std::min(most, elements_ * word_ / kSparseBytesIfReused);
  if (plan_.entries > most) return false;
  int64_t count = 0;
  for (int64_t next = 0; next < elements_ && count <= most; next += kLongestListed) {
    count += list_offsets(plan_.mask.data, plan_.mask.loops, next,
                          std::min(next + kLongestListed, elements_), batch.offsets + count);
  }
  if (count > most) return false;
  batch.count = std::min(count, entries_before(chunk_count()));
  return true;
}

/// A mask that was not counted may have as many entries as elements.
int64_t MaskTable::entries_before(int64_t chunk) const {
  return plan_.entries == kUnknown ? chunks_.first(chunk) : true_before(*plan_.mask.totals, chunk);
}

void MaskTable::move(int64_t begin, int64_t end, Offsets outer) const {
  int64_t entry = entries_before(begin);
  const int64_t stop = entries_before(end);
  byte* dst = plan_.block.dst + outer.dst;
  const byte* src = plan_.block.src + outer.src;
  byte pixel[kLongestMaskedWord];
  if (word_ != plan_.block.word) {
    for (int64_t i = 0; i < word_; ++i) pixel[i] = src[i % plan_.block.word];
    src = pixel;
  }
  for_each_mask_piece(plan_.mask.data, plan_.mask.loops, chunks_.first(begin), chunks_.first(end),
                      elements_, [&](const byte* piece, int64_t offset, Loop run) {
                        const Offsets first = plan_.oriented(offset, entry * plan_.dense_step());
                        entry += kernel_(dst + first.dst, src + first.src, piece, run.count,
                                         stop - entry, word_);
                      });
}

void MaskTable::list(int64_t begin, int64_t end, Batch& batch, FunctionRef<void()> use) const {
  batch.first = entries_before(begin);
  const int64_t stop = entries_before(end);
  const int64_t last = chunks_.first(end);
  for (int64_t next = chunks_.first(begin); next < last; next += kLongestListed) {
    if (batch.count > Batch::kEntries) {
      use();
      batch.first += std::exchange(batch.count, 0);
    }
    const int64_t found =
        list_offsets(plan_.mask.data, plan_.mask.loops, next, std::min(next + kLongestListed, last),
                     batch.offsets + batch.count);
    // There are more than were counted if another thread has changed the mask.
    batch.count = std::min(batch.count + found, stop - batch.first);
  }
  if (batch.count > 0) use();
}

}  // namespace slicekit::cpu
