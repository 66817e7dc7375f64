#pragma once

#include <algorithm>

#include "cpu/kernels/masks.hpp"
#include "index/selection.hpp"
#include "plan/loops.hpp"

namespace slicekit::cpu {

/// How a mask's elements, in C order, are cut into the chunks of `MaskTotals`.
class MaskChunks {
 public:
  explicit MaskChunks(int64_t elements)
      : elements_(elements),
        count_(std::clamp<int64_t>(elements / 512, 1, 128)),
        length_(count_ == 1 ? elements : round_up(ceil_div(elements, count_), 64)) {}

  int64_t count() const { return count_; }

  /// The first element of `chunk`, or the end of the mask.
  int64_t first(int64_t chunk) const { return std::min(chunk * length_, elements_); }

 private:
  int64_t elements_;
  int64_t count_;
  int64_t length_;
};

/// How many elements are true before `chunk`.
inline int64_t true_before(const MaskTotals& totals, int64_t chunk) {
  return chunk == 0 ? 0 : totals.data()[chunk - 1];
}

/// Calls `visit(bytes, offset, run)` for contiguous pieces of a mask's elements `begin` to `end`.
/// The mask is the source of `loops`; `offset` and `run.dst` are the destination's.
template <class Visit>
void for_each_mask_piece(const byte* mask, const Loops& loops, int64_t begin, int64_t end,
                         int64_t longest, const Visit& visit) {
  const bool is_contiguous = loops.empty() || loops.back().src == 1;
  byte packed[kLongestListed];
  for_each_run(loops, begin, end, is_contiguous ? longest : std::min(longest, kLongestListed),
               [&](Offsets first, Loop run) {
                 if (is_contiguous) return visit(mask + first.src, first.dst, run);
                 for (int64_t i = 0; i < run.count; ++i) packed[i] = mask[first.src + i * run.src];
                 visit(packed, first.dst, run);
               });
}

/// Stores the destination's offset for each true one of elements `begin` to `end`, which are at
/// most `kLongestListed`, and returns how many there were. It needs room for them all.
int64_t list_offsets(const byte* mask, const Loops& loops, int64_t begin, int64_t end,
                     int64_t* offsets);

}  // namespace slicekit::cpu
