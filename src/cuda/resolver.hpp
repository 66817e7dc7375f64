#pragma once

#include SLICEKIT_LAUNCH_HEADER
#include "core/elements.hpp"
#include "cuda/addressing.hpp"

// From the numbers of a few items to their offsets. The loops over carries and index arrays, and
// the switches on type and mode, stand outside the loop over the items, which share their cost.
namespace slicekit::cuda {

/// `kCount` items, `kApart` numbers apart.
template <int kCount, int kApart = kThreads>
struct Batch {
  using Numbers = std::array<int64_t, kCount>;

  SLICEKIT_DEVICE Batch(const Addressing& addressing, const Space& space, int64_t first_item)
      : first(first_item),
        dst(evaluate(addressing.carries, space.dst)),
        src(evaluate(addressing.carries, space.src)) {
    const int64_t left = space.count - first;
    const int here = left < kCount * kApart ? static_cast<int>(left) : kCount * kApart;
    for (int i = 0; i < kCount; ++i) is_present[i] = is_inside[i] = i * kApart < here;
    if (space.has_lookups) look_up(addressing);
  }

  template <class Carries>
  SLICEKIT_DEVICE Numbers evaluate(const Carries& carries, const Formula& formula) const {
    Numbers offsets;
    offsets[0] = first * formula.stride;
    for (int i = 1; i < kCount; ++i) offsets[i] = offsets[i - 1] + kApart * formula.stride;
    SLICEKIT_ROLLED
    for (int c = formula.first; c < formula.last; ++c) {
      const Carry& carry = carries.items[c];
      for (int i = 0; i < kCount; ++i)
        offsets[i] += carry.period.quotient(first + i * kApart) * carry.jump;
    }
    return offsets;
  }

  /// Where each item's window starts, or its position; for a cut window, where its element lies.
  SLICEKIT_DEVICE Numbers positions(const Addressing& addressing, const IndexArray& array) const {
    const Bounds& bounds = array.bounds;
    Numbers values = evaluate(addressing.carries, array.entry);
    visit_integer(array.dtype, [&]<class T>(T /*type*/) {
      T stored[kCount];
      for (int i = 0; i < kCount; ++i)
        stored[i] = is_present[i] ? read<T>(array.data + values[i]) : 0;
      for (int i = 0; i < kCount; ++i) values[i] = bounds.widen(stored[i]);
    });
    visit_mode(bounds.mode, [&]<class Constant>(Constant /*mode*/) {
      for (int i = 0; i < kCount; ++i) values[i] = bounds.start_of<Constant::value>(values[i]);
    });
    if (!array.is_cut) return values;
    const Numbers elements = evaluate(addressing.carries, array.element);
    for (int i = 0; i < kCount; ++i) {
      if (values[i] < bounds.length) values[i] = bounds.position(values[i], elements[i]);
    }
    return values;
  }

  int64_t first;
  Numbers dst;
  Numbers src;
  bool is_present[kCount];  ///< The space has the item.
  bool is_inside[kCount];   ///< It also lies inside the array, and is not masked.

 private:
  SLICEKIT_DEVICE void look_up(const Addressing& addressing) {
    Numbers found{};
    SLICEKIT_ROLLED
    for (int a = 0; a < addressing.array_count; ++a) {
      const IndexArray& array = addressing.arrays[a];
      const Numbers at = positions(addressing, array);
      for (int i = 0; i < kCount; ++i) {
        const auto position = static_cast<std::uint64_t>(at[i]);
        is_inside[i] &= position < static_cast<std::uint64_t>(array.limit);
        // What lies outside may wrap around, because its offset is never used.
        found[i] = static_cast<int64_t>(found[i] + position * array.stride);
      }
    }
    if (addressing.rejected != nullptr) report(addressing.rejected);
    if (addressing.flags != nullptr) {
      const Numbers at = evaluate(addressing.carries, addressing.flag);
      std::uint8_t flags[kCount];
      for (int i = 0; i < kCount; ++i)
        flags[i] = is_inside[i] ? read<std::uint8_t>(addressing.flags + at[i]) : 0;
      for (int i = 0; i < kCount; ++i) is_inside[i] = flags[i] != 0;
    }
    for (int i = 0; i < kCount; ++i) {
      if (is_inside[i] && addressing.reads) src[i] += found[i];
      if (is_inside[i] && !addressing.reads) dst[i] += found[i];
    }
  }

  SLICEKIT_DEVICE void report(int64_t* rejected) const {
    bool is_any_outside = false;
    for (int i = 0; i < kCount; ++i) is_any_outside |= is_present[i] && !is_inside[i];
    if (is_any_outside) write<int64_t>(rejected, 1);
  }
};

}  // namespace slicekit::cuda
