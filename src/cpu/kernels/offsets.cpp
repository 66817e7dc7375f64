// Index arithmetic as plain loops without branches, which the compiler vectorises for each target.
#include "cpu/kernels/offsets.hpp"

#include <cstdint>

#include "cpu/kernels/masks.hpp"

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

/// A product of two halves of a word is one instruction, where that of whole words is several.
template <bool kIsFirst, class Factor>
bool add_inside(const Locator locator, const int64_t* HWY_RESTRICT values, int64_t count,
                int64_t* HWY_RESTRICT offsets) {
  Wrapping outside = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Wrapping value = values[i];
    outside |= outside_bit(value, locator.begin, locator.last_start());
    offsets[i] =
        static_cast<int64_t>((kIsFirst ? 0 : offsets[i]) + Wrapping{static_cast<Factor>(value)} *
                                                               static_cast<Factor>(locator.stride));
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
  const bool is_small = static_cast<Wrapping>(locator.end | locator.stride) >> 32 == 0;
  const auto add = is_first
                       ? is_small ? add_inside<true, std::uint32_t> : add_inside<true, Wrapping>
                   : is_small ? add_inside<false, std::uint32_t>
                              : add_inside<false, Wrapping>;
  return add(locator, values, count, offsets);
}

bool locate(const Locator& locator, const int64_t* values, int64_t count, int64_t* offsets) {
  using Function = decltype(&add_or_mark<Mode::Raise>);
  const auto choose = [](auto mode) -> Function { return add_or_mark<mode()>; };
  return visit_mode(locator.bounds.mode, choose)(locator, values, count, offsets);
}

void add_steps(int64_t first, int64_t step, int64_t count, bool is_first, int64_t* offsets) {
  if (is_first) {
    for (int64_t i = 0; i < count; ++i) offsets[i] = first + i * step;
  } else {
    for (int64_t i = 0; i < count; ++i) offsets[i] += offsets[i] > kCut ? first + i * step : 0;
  }
}

/// A segment fills whole groups, and the next overwrites the excess, so that few branches depend on
/// their lengths.
void find_segments(const byte* offsets, int64_t segments, int64_t first, int64_t count,
                   int64_t* numbers) {
  constexpr int64_t kGroup = 16;
  const auto end_of = [=](int64_t segment)
                          HWY_ATTR { return load<int64_t>(offsets + 8 * (segment + 1)); };
  int64_t segment = 0;
  for (int64_t step = std::bit_floor<Wrapping>(segments); step > 0; step /= 2)
    segment += segment + step < segments && end_of(segment + step - 1) <= first ? step : 0;
  for (int64_t done = 0; done < count; ++segment) {
    const int64_t end = segment == segments - 1
                            ? count
                            : std::clamp(end_of(segment), first + done, first + count) - first;
    for (; done < end && done + kGroup <= count; done += kGroup) {
      for (int64_t i = 0; i < kGroup; ++i) numbers[done + i] = segment;
    }
    for (; done < end; ++done) numbers[done] = segment;
    done = end;
  }
}

void mark_between(const int64_t* offsets, int64_t count, int64_t begin, int64_t end,
                  byte* HWY_RESTRICT marks) {
  for (int64_t i = 0; i < count; ++i)
    marks[i] = static_cast<byte>((offsets[i] >= begin) & (offsets[i] < end));
}

int64_t find_runs(const int64_t* offsets, int64_t count, int64_t* ends) {
  byte is_last[kLongestListed];
  for (int64_t i = 0; i < count - 1; ++i)
    is_last[i] = static_cast<byte>(offsets[i] != offsets[i + 1]);
  is_last[count - 1] = byte{1};
  return list_true(is_last, count, 1, 1, ends);
}

bool never_fall(const int64_t* offsets, int64_t count) {
  int64_t falls = 0;
  for (int64_t i = 1; i < count; ++i) falls += offsets[i] < offsets[i - 1];
  return falls == 0;
}

bool all_between(const byte* values, int64_t count, int64_t lowest, int64_t highest) {
  Wrapping outside = 0;
  for (int64_t i = 0; i < count; ++i) {
    outside |= outside_bit(load<Wrapping>(values + i * 8), lowest, highest);
  }
  return lowest <= highest && outside >> 63 == 0;
}

bool all_int32_between(const byte* values, int64_t count, int64_t lowest, int64_t highest) {
  auto least = load<std::int32_t>(values);
  auto most = least;
  for (int64_t i = 0; i < count; ++i) {
    const auto value = load<std::int32_t>(values + i * 4);
    least = value < least ? value : least;
    most = value > most ? value : most;
  }
  return least >= lowest && most <= highest;
}

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(locate_inside);
HWY_EXPORT(locate);
HWY_EXPORT(add_steps);
HWY_EXPORT(mark_between);
HWY_EXPORT(find_segments);
HWY_EXPORT(find_runs);
HWY_EXPORT(never_fall);
HWY_EXPORT(all_between);
HWY_EXPORT(all_int32_between);

int64_t find_runs(const int64_t* offsets, int64_t count, int64_t* ends) {
  return HWY_DYNAMIC_DISPATCH(find_runs)(offsets, count, ends);
}

bool never_fall(const int64_t* offsets, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(never_fall)(offsets, count);
}

void find_segments(const byte* offsets, int64_t segments, int64_t first, int64_t count,
                   int64_t* numbers) {
  HWY_DYNAMIC_DISPATCH(find_segments)(offsets, segments, first, count, numbers);
}

void mark_between(const int64_t* offsets, int64_t count, int64_t begin, int64_t end, byte* marks) {
  HWY_DYNAMIC_DISPATCH(mark_between)(offsets, count, begin, end, marks);
}

void add_steps(int64_t first, int64_t step, int64_t count, bool is_first, int64_t* offsets) {
  HWY_DYNAMIC_DISPATCH(add_steps)(first, step, count, is_first, offsets);
}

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

bool all_int32_between(const byte* values, int64_t count, int64_t lowest, int64_t highest) {
  return HWY_DYNAMIC_DISPATCH(all_int32_between)(values, count, lowest, highest);
}

}  // namespace slicekit::cpu
#endif
