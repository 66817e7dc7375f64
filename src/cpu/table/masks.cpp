#include "cpu/table/masks.hpp"

#include <numeric>

#include "core/layout.hpp"
#include "cpu/backend.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu {

int64_t list_offsets(const byte* mask, const Loops& loops, int64_t begin, int64_t end,
                     int64_t* offsets) {
  constexpr int64_t kShortRow = 16;
  int64_t count = 0;
  if (loops.empty() || loops.back().count >= kShortRow) {
    for_each_mask_piece(mask, loops, begin, end, end,
                        [&](const byte* piece, int64_t first, Loop run) {
                          count += list_true(piece, run.count, first, run.dst, offsets + count);
                        });
    return count;
  }
  // On short rows this is faster than vectors are.
  for_each_run(loops, begin, end, end, [&](Offsets first, Loop run) {
    for (int64_t i = 0; i < run.count; ++i) {
      offsets[count] = first.dst + i * run.dst;
      count += mask[first.src + i * run.src] != byte{0};
    }
  });
  return count;
}

MaskTotals Cpu::count_mask(const Array& mask) {
  const MaskChunks chunks(mask.size());
  if (chunks.count() == 1 && is_contiguous(mask)) return {count_true(mask.bytes(), mask.size())};
  const Loops loops = loops_over(mask);
  MaskTotals totals(static_cast<int>(chunks.count()), 0);
  if (mask.size() == 0) return totals;
  parallel(threads_for(static_cast<double>(mask.size())), [&](Share share) {
    for (int64_t chunk = share.begin(chunks.count()); chunk < share.end(chunks.count()); ++chunk) {
      int64_t found = 0;
      for_each_mask_piece(mask.bytes(), loops, chunks.first(chunk), chunks.first(chunk + 1),
                          mask.size(), [&](const byte* piece, int64_t /*offset*/, Loop run) {
                            found += count_true(piece, run.count);
                          });
      totals.data()[chunk] = found;
    }
  });
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  return totals;
}

void Cpu::list_positions(const Array& mask, const MaskTotals& totals, int axis, int64_t* listed) {
  const Loops loops = position_loops(mask, axis);
  const MaskChunks chunks(mask.size());
  parallel(threads_for(static_cast<double>(mask.size() + 8 * totals.back())), [&](Share share) {
    const int64_t begin = share.begin(chunks.count());
    const int64_t end = share.end(chunks.count());
    int64_t* next = listed + true_before(totals, begin);
    int64_t* const stop = listed + true_before(totals, end);
    for_each_mask_piece(mask.bytes(), loops, chunks.first(begin), chunks.first(end), kLongestListed,
                        [&](const byte* piece, int64_t first, Loop run) {
                          int64_t found[kLongestListed];
                          const int64_t count = list_true(piece, run.count, first, run.dst, found);
                          next = std::copy_n(found, std::min<int64_t>(count, stop - next), next);
                        });
    // Some are left only if another thread has changed the mask.
    std::fill(next, stop, 0);
  });
}

}  // namespace slicekit::cpu
