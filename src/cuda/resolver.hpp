#pragma once

#include SLICEKIT_LAUNCH_HEADER
#include "core/elements.hpp"
#include "cuda/addressing.hpp"

// From the numbers of a few items to their offsets. The loops over carries and index arrays, and
// the switches on type and mode, stand outside the loop over the items, which share their cost.
namespace slicekit::cuda {

/// `kCount` items, `kApart` numbers apart.
template <int kCount, int kApart = kThreads>
class Batch {
 public:
  using Numbers = std::array<int64_t, kCount>;

  template <class Lookups>
  SLICEKIT_DEVICE Batch(const Lookups& lookups, const Space& space, int64_t first_item)
      : first(first_item) {
    const int64_t left = space.count - first;
    const int here = left < kCount * kApart ? static_cast<int>(left) : kCount * kApart;
    for (int i = 0; i < kCount; ++i) is_present[i] = is_inside[i] = i * kApart < here;
    Numbers found{};
    if (space.has_lookups) look_up(lookups, found);
    dst = offsets(lookups, space.dst);
    src = offsets(lookups, space.src);
    for (int i = 0; i < kCount; ++i) {
      if (is_inside[i] && lookups.reads) src[i] += found[i];
      if (is_inside[i] && !lookups.reads) dst[i] += found[i];
    }
    if (!kAreColumns && space.has_lookups && lookups.listed != nullptr) move_source(lookups);
  }

  /// Where each item's window starts, or its position. For a cut window, it is the start of one
  /// that would begin with the item's element, and is not folded yet.
  template <class Lookups>
  SLICEKIT_DEVICE Numbers starts(const Lookups& lookups, const IndexArray& array) const {
    const Bounds& bounds = array.bounds;
    Numbers values = offsets(lookups, array.entry);
    if (array.data == nullptr) return values;
    visit_integer(array.dtype, [&]<class T>(T /*type*/) {
      T stored[kCount];
      for (int i = 0; i < kCount; ++i)
        stored[i] = is_present[i] ? read<T>(array.data + values[i]) : 0;
      for (int i = 0; i < kCount; ++i) values[i] = static_cast<int64_t>(stored[i]);
    });
    if (array.dtype == DType::UInt64)
      one_by_one(values,
                 [&](int64_t value) { return bounds.widen(static_cast<std::uint64_t>(value)); });
    if (are_below(values, array.limit)) {
      // No mode changes a start that lies inside.
    } else if (bounds.mode == Mode::Raise) {
      for (int64_t& value : values) value = bounds.start_of<Mode::Raise>(value);
    } else {
      one_by_one(values, [&](int64_t value) { return bounds.start_of(value); });
    }
    if (!array.is_cut) return values;
    const Numbers elements = offsets(lookups, array.element);
    for (int i = 0; i < kCount; ++i)
      values[i] += values[i] < bounds.length || folds(bounds.mode) ? elements[i] : 0;
    return values;
  }

  int64_t first;
  Numbers dst;
  Numbers src;
  bool is_present[kCount];  ///< The space has the item.
  bool is_inside[kCount];   ///< It also lies inside the array, and is not masked.

 private:
  /// Neighbouring items are a tile's columns, which have no registers to spare for stretches or
  /// a listed source.
  static constexpr bool kAreColumns = kApart == 1;

  static constexpr bool is_below(int64_t value, int64_t limit) {
    return static_cast<std::uint64_t>(value) < static_cast<std::uint64_t>(limit);
  }

  static SLICEKIT_DEVICE bool are_below(const Numbers& values, int64_t limit) {
    bool are_all = true;
    for (const int64_t value : values) are_all &= is_below(value, limit);
    return are_all;
  }

  /// For long code that seldom runs, which is then there only once. The values rotate, because
  /// registers cannot be indexed.
  template <class Function>
  static SLICEKIT_DEVICE void one_by_one(Numbers& values, const Function& function) {
    SLICEKIT_ROLLED
    for (int turn = 0; turn < kCount; ++turn) {
      const int64_t result = function(values[0]);
      for (int i = 1; i < kCount; ++i) values[i - 1] = values[i];
      values[kCount - 1] = result;
    }
  }

  template <class Lookups>
  SLICEKIT_DEVICE Numbers offsets(const Lookups& lookups, const Formula& formula) const {
    return evaluate<kCount, kApart>(lookups.carries, formula, first);
  }

  /// Where each item's element of a stretch lies. One that is past its length is not inside.
  template <class Lookups>
  SLICEKIT_DEVICE Numbers stretched(const Lookups& lookups, const IndexArray& array) {
    const Numbers entries = offsets(lookups, array.entry);
    Numbers values = offsets(lookups, array.element);
    for (int i = 0; i < kCount; ++i) {
      const byte* fields = array.data + entries[i];
      is_inside[i] = is_inside[i] && values[i] < read<int64_t>(fields + 16);
      values[i] = is_inside[i] ? read<int64_t>(fields) + values[i] * read<int64_t>(fields + 8) : 0;
    }
    return values;
  }

  template <class Lookups>
  SLICEKIT_DEVICE void look_up(const Lookups& lookups, Numbers& found) {
    SLICEKIT_ROLLED
    for (int a = 0; a < lookups.array_count; ++a) {
      const IndexArray& array = lookups.arrays[a];
      const Bounds& bounds = array.bounds;
      Numbers at =
          !kAreColumns && bounds.has_stretches ? stretched(lookups, array) : starts(lookups, array);
      if (array.is_cut && !are_below(at, bounds.length) && folds(bounds.mode) && bounds.length > 0)
        one_by_one(at, [&](int64_t position) { return bounds.folded(position); });
      for (int i = 0; i < kCount; ++i) {
        is_inside[i] &= is_below(at[i], array.limit);
        // What lies outside may wrap around, because its offset is never used.
        found[i] =
            static_cast<int64_t>(found[i] + static_cast<std::uint64_t>(at[i]) * array.stride);
      }
    }
    if (lookups.rejected != nullptr) report(lookups.rejected);
    if (lookups.flags == nullptr) return;
    const Numbers at = offsets(lookups, lookups.flag);
    std::uint8_t flags[kCount];
    for (int i = 0; i < kCount; ++i)
      flags[i] = is_inside[i] ? read<std::uint8_t>(lookups.flags + at[i]) : 0;
    for (int i = 0; i < kCount; ++i) is_inside[i] = flags[i] != 0;
  }

  template <class Lookups>
  SLICEKIT_DEVICE void move_source(const Lookups& lookups) {
    Numbers at = offsets(lookups, lookups.entry);
    for (int i = 0; i < kCount; ++i)
      at[i] = is_inside[i] ? read<int64_t>(lookups.listed + at[i]) : kOutside;
    for (int i = 0; i < kCount; ++i) {
      is_inside[i] = at[i] != kOutside;
      src[i] += is_inside[i] ? at[i] : 0;
    }
  }

  SLICEKIT_DEVICE void report(int64_t* rejected) const {
    bool is_any_outside = false;
    for (int i = 0; i < kCount; ++i) is_any_outside |= is_present[i] && !is_inside[i];
    if (is_any_outside) write<int64_t>(rejected, 1);
  }
};

}  // namespace slicekit::cuda
