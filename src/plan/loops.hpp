#pragma once

#include <algorithm>

#include "core/basics.hpp"
#include "slicekit/array.hpp"

namespace slicekit {

/// `count` steps, each `dst` bytes on in the destination and `src` bytes on in the source.
struct Loop {
  friend bool operator==(const Loop&, const Loop&) = default;

  int64_t count = 1;
  int64_t dst = 0;
  int64_t src = 0;
};

/// Outermost first. There is room for an axis each, the bytes of an element and two of blocks, so
/// that nothing allocates, and so nothing can fail, once a write has begun.
using Loops = SmallVector<Loop, kMaxRank + 3>;

/// Bytes from the start of the destination and of the source.
struct Offsets {
  friend Offsets operator+(Offsets a, Offsets b) { return {a.dst + b.dst, a.src + b.src}; }
  friend Offsets operator*(Offsets a, int64_t times) { return {a.dst * times, a.src * times}; }

  int64_t dst = 0;
  int64_t src = 0;
};

inline int64_t iterations(const Loops& loops) {
  int64_t product = 1;
  for (const Loop& loop : loops) product *= loop.count;
  return product;
}

/// Makes `outer` do the work of both loops, if each of its steps goes on where `inner` ends.
inline bool merge_into(Loop& outer, Loop inner) {
  if (outer.dst != inner.dst * inner.count || outer.src != inner.src * inner.count) return false;
  outer = {outer.count * inner.count, inner.dst, inner.src};
  return true;
}

/// Adds an innermost loop, unless it runs once or can be merged.
[[gnu::always_inline]] inline void append_merged(Loops& loops, Loop loop) {
  if (loop.count != 1 && (loops.empty() || !merge_into(loops.back(), loop))) loops.push_back(loop);
}

/// The loops that read `array`, as the source, in C order. Each element's position on `axis` stands
/// in place of the destination's offset.
inline Loops position_loops(const Array& array, int axis) {
  Loops loops;
  for (int i = 0; i < array.rank(); ++i)
    append_merged(loops, {array.shape()[i], i == axis, array.strides()[i]});
  return loops;
}

/// The same with no destination.
inline Loops loops_over(const Array& array) { return position_loops(array, -1); }

/// Counts through the iterations of the first `depth` loops.
class Odometer {
 public:
  Odometer(const Loops& loops, int depth, int64_t first) : loops_(loops.data()), depth_(depth) {
    for (int i = depth - 1; i >= 0; --i) {
      digits_[i] = 0;
      if (first == 0) continue;
      digits_[i] = first % loops_[i].count;
      first /= loops_[i].count;
      move(i, digits_[i]);
    }
  }
  Odometer(const Loops& loops, int64_t first) : Odometer(loops, loops.size(), first) {}

  Offsets offsets() const { return offsets_; }
  int64_t digit(int loop) const { return digits_[loop]; }

  void advance() {
    for (int i = depth_ - 1; i >= 0; --i) {
      if (++digits_[i] < loops_[i].count) return move(i, 1);
      move(i, 1 - digits_[i]);
      digits_[i] = 0;
    }
  }

 private:
  void move(int loop, int64_t steps) {
    offsets_.dst += steps * loops_[loop].dst;
    offsets_.src += steps * loops_[loop].src;
  }

  const Loop* loops_;
  int depth_;
  Offsets offsets_;
  int64_t digits_[kMaxRank + 3];
};

/// Covers iterations `begin` to `end` with pieces of the innermost loop, of at most `longest`
/// steps, and calls `visit(offsets, piece)` for each.
template <class Visit>
void for_each_run(const Loops& loops, int64_t begin, int64_t end, int64_t longest,
                  const Visit& visit) {
  const Loop inner = loops.empty() ? Loop{} : loops.back();
  const bool in_first_row = begin < inner.count;
  Odometer rows(loops, std::max(loops.size() - 1, 0), in_first_row ? 0 : begin / inner.count);
  int64_t column = in_first_row ? begin : begin % inner.count;
  while (begin < end) {
    const int64_t count = std::min({end - begin, inner.count - column, longest});
    const Offsets row = rows.offsets();
    visit(Offsets{row.dst + column * inner.dst, row.src + column * inner.src},
          Loop{count, inner.dst, inner.src});
    begin += count;
    column += count;
    if (column == inner.count) {
      column = 0;
      rows.advance();
    }
  }
}

}  // namespace slicekit
