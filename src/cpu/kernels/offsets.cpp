// Index arithmetic as plain loops without branches, which the compiler vectorises for each target.
#include "cpu/kernels/offsets.hpp"

#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/offsets.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {
namespace {

// Values that are out of range may overflow before they are discarded, so the sums are unsigned.
using Wrapping = std::uint64_t;

/// Has its top bit set if `value` is outside `lowest` to `highest`.
HWY_INLINE Wrapping outside_bit(Wrapping value, Wrapping lowest, Wrapping highest) {
  return (value - lowest) | (highest - value);
}

template <bool kIsFirst>
bool add_inside(const Locator locator, const int64_t* HWY_RESTRICT values, int64_t count,
                int64_t* HWY_RESTRICT offsets) {
  Wrapping outside = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Wrapping value = values[i];
    outside |= outside_bit(value, locator.begin, locator.last_start());
    offsets[i] = static_cast<int64_t>((kIsFirst ? 0 : offsets[i]) + value * locator.stride);
  }
  return outside >> 63 == 0;
}

template <Mode kMode>
bool add_or_mark(const Locator locator, const int64_t* HWY_RESTRICT values, int64_t count,
                 int64_t* HWY_RESTRICT offsets) {
  int64_t marks = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t start = locator.bounds.start_of<kMode>(values[i]);
    const int64_t before = offsets[i];
    const bool is_offset =
        (start >= locator.begin) & (start <= locator.last_start()) & (before > kCut);
    const int64_t mark = locator.touches(start) & (before != kOutside) ? kCut : kOutside;
    const auto sum = static_cast<int64_t>(before + static_cast<Wrapping>(start) * locator.stride);
    offsets[i] = is_offset ? sum : mark;
    marks |= is_offset ? 0 : mark;
  }
  return marks == 0;
}

}  // namespace

bool locate_inside(const Locator& locator, const int64_t* values, int64_t count, bool is_first,
                   int64_t* offsets) {
  if (locator.last_start() < locator.begin) return false;
  return is_first ? add_inside<true>(locator, values, count, offsets)
                  : add_inside<false>(locator, values, count, offsets);
}

bool locate(const Locator& locator, const int64_t* values, int64_t count, int64_t* offsets) {
  using Function = decltype(&add_or_mark<Mode::Raise>);
  const auto choose = [](auto mode) -> Function { return add_or_mark<mode()>; };
  return visit_mode(locator.bounds.mode, choose)(locator, values, count, offsets);
}

bool all_between(const byte* values, int64_t count, int64_t lowest, int64_t highest) {
  Wrapping outside = 0;
  for (int64_t i = 0; i < count; ++i) {
    outside |= outside_bit(load<Wrapping>(values + i * 8), lowest, highest);
  }
  return lowest <= highest && outside >> 63 == 0;
}

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(locate_inside);
HWY_EXPORT(locate);
HWY_EXPORT(all_between);

bool locate_inside(const Locator& locator, const int64_t* values, int64_t count, bool is_first,
                   int64_t* offsets) {
  return HWY_DYNAMIC_DISPATCH(locate_inside)(locator, values, count, is_first, offsets);
}

bool locate(const Locator& locator, const int64_t* values, int64_t count, int64_t* offsets) {
  return HWY_DYNAMIC_DISPATCH(locate)(locator, values, count, offsets);
}

bool all_between(const byte* values, int64_t count, int64_t lowest, int64_t highest) {
  return HWY_DYNAMIC_DISPATCH(all_between)(values, count, lowest, highest);
}

}  // namespace slicekit::cpu
#endif
