#include "plan/structure.hpp"

#include <algorithm>
#include <optional>

#include "core/elements.hpp"
#include "index/range.hpp"
#include "plan/plan.hpp"

namespace slicekit {
namespace {

/// A smaller table is drawn before its arrays could be examined.
constexpr int64_t kFewEntries = 256;

/// The step through the lookup's array along an axis of the result.
int64_t step_along(const Selection& selection, const Lookup& lookup, int axis) {
  return term_step(lookup, axis - selection.table_begin,
                   selection.table_end - selection.table_begin);
}

/// The axis of the result along which the lookup changes, if there is exactly one.
std::optional<int> only_axis(const Selection& selection, const Lookup& lookup) {
  std::optional<int> found;
  for (int axis = selection.table_begin; axis < selection.table_end; ++axis) {
    if (step_along(selection, lookup, axis) == 0) continue;
    if (found) return std::nullopt;
    found = axis;
  }
  return found;
}

/// The positions that `count` values hold, if they are distinct, evenly spaced and inside the axis.
template <class T>
std::optional<Range> range_in(const byte* values, int64_t stride, int64_t count, int64_t length) {
  const auto at = [=](int64_t i) {
    return static_cast<std::uint64_t>(load<T>(values + i * stride));
  };
  const std::uint64_t first = at(0);
  const std::uint64_t second = at(1);
  const auto step = static_cast<int64_t>(second - first);
  if (std::cmp_greater_equal(std::max(first, second), length) || step == 0) return std::nullopt;
  const int64_t room =
      step > 0 ? length - 1 - static_cast<int64_t>(first) : static_cast<int64_t>(first);
  if (room / std::abs(step) < count - 1) return std::nullopt;
  for (int64_t i = count - 1; i > 1; --i) {
    if (at(i) != first + i * step) return std::nullopt;
  }
  return Range{static_cast<int64_t>(first), step, count};
}

bool try_walking(Selection& selection, const Lookup& lookup) {
  const Array& array = *lookup.array;
  if (lookup.bounds.is_window || !array.device().is_host()) return false;
  const std::optional<int> axis = only_axis(selection, lookup);
  if (!axis || selection.walks[*axis].axis != kNoAxis) return false;
  const std::optional<Range> range = visit_integer(array.dtype(), [&]<class T>(T /*type*/) {
    return range_in<T>(array.bytes(), step_along(selection, lookup, *axis), selection.shape[*axis],
                       lookup.bounds.length);
  });
  if (!range) return false;
  selection.walks[*axis] = {lookup.bounds.axis, range->step};
  selection.origin[lookup.bounds.axis] = range->start;
  return true;
}

bool is_plain_loop(const Selection& selection, int axis) {
  return (selection.shape[axis] == 1 || selection.walks[axis].axis != kNoAxis) &&
         std::ranges::all_of(selection.lookups, [&](const Lookup& lookup) {
           return step_along(selection, lookup, axis) == 0;
         });
}

void trim_table(Selection& selection) {
  const auto has_several_axes = [&] { return selection.table_end - selection.table_begin > 1; };
  while (has_several_axes() && is_plain_loop(selection, selection.table_begin))
    ++selection.table_begin;
  while (has_several_axes() && is_plain_loop(selection, selection.table_end - 1)) {
    --selection.table_end;
    for (Lookup& lookup : selection.lookups) --lookup.axes_after;
  }
}

}  // namespace

void find_structure(Selection& selection) {
  auto& lookups = selection.lookups;
  if (lookups.size() == 1 && selection.table_shape().size() <= 1) return;
  double entries = 1;
  for (const int64_t count : selection.table_shape()) entries *= static_cast<double>(count);
  const auto is_array = [](const Lookup& lookup) {
    return !lookup.is_mask() && !lookup.is_segments;
  };
  if (entries == 0 || !std::ranges::all_of(lookups, is_array)) return;
  for (int i = lookups.size() - 1; i >= 0 && lookups.size() > 1 && entries >= kFewEntries; --i) {
    if (try_walking(selection, lookups[i])) lookups.erase(i);
  }
  trim_table(selection);
}

}  // namespace slicekit
