#include "index/item_checks.hpp"

#include <algorithm>
#include <tuple>

#include "core/layout.hpp"
#include "core/text.hpp"

namespace slicekit {
namespace {

void require_integers(const Array& array, const char* role, int axis) {
  if (array.dtype().kind() != DType::Kind::Integer)
    fail<IndexError>(role, " must be integers, but those for axis ", axis, " are ", array.dtype());
}

}  // namespace

void check_form(const Window& window, const Bounds& bounds) {
  const auto [axis, length, size] = std::tuple(bounds.axis, bounds.length, bounds.size);
  require_integers(window.starts, "the starts of a window", axis);
  if (window.step) require_integers(*window.step, "the steps of a window", axis);
  if (window.lengths) require_integers(*window.lengths, "the lengths of a window", axis);
  if (size < 0) fail<ValueError>("window size ", size, " for axis ", axis, " is negative");
  if (!cuts_windows(bounds.mode) && !window.lengths && length != kUnknown && size > length)
    fail<IndexError>("a window of size ", size, " does not fit axis ", axis, " with size ", length);
  if (folds(bounds.mode) && length > 0 && size / length > kMaxLaps) {
    fail<ValueError>("a window of size ", size,
                     has_period(bounds.mode) ? " would wrap around axis " : " would cover axis ",
                     axis, " with size ", length, " more than ", kMaxLaps, " times");
  }
}

int checked_axis(const Along& along, int rank) {
  if (along.axis < -rank || along.axis >= rank)
    fail<IndexError>("along: axis ", along.axis, " is out of bounds for an array with ", rank,
                     " axes");
  const auto axis = static_cast<int>(along.axis < 0 ? along.axis + rank : along.axis);
  require_integers(along.indices, "the indices of along", axis);
  if (along.indices.rank() != rank) {
    fail<ValueError>("the indices of along must have as many axes as the array, ", rank,
                     ", but have shape ", along.indices.shape());
  }
  return axis;
}

Shape shape_along(const Along& along, int axis, const Shape& shape) {
  const Shape& given = along.indices.shape();
  Shape others = shape;
  others[axis] = along.crop ? given[axis] : 1;
  const auto fits = [](int64_t taken, int64_t length) {
    return taken <= length || length == kUnknown;
  };
  if (along.crop ? !std::ranges::equal(given, others, fits) : !broadcast_into(others, given)) {
    fail<IndexError>("shape mismatch: apart from axis ", axis, ", the indices of along must ",
                     along.crop ? "fit within" : "broadcast against", " the array's shape ", shape,
                     ", but have shape ", given);
  }
  return along.crop ? given : others;
}

void check_form(const Segments& segments) {
  const Array& offsets = segments.offsets;
  if (offsets.rank() != 1 || offsets.size() == 0) {
    fail<ValueError>("the offsets of segments must have one axis and start with 0, but have shape ",
                     offsets.shape());
  }
  if (offsets.dtype().kind() != DType::Kind::Integer)
    fail<IndexError>("the offsets of segments must be integers, but are ", offsets.dtype());
  if (segments.total.value_or(0) < 0)
    fail<ValueError>("the total of segments, ", *segments.total, ", is negative");
}

void check_total(int64_t given, int64_t last_offset) {
  if (given == last_offset) return;
  fail<ValueError>("the total of segments is given as ", given, ", but their last offset is ",
                   last_offset);
}

void check_offsets(std::span<const int64_t> offsets) {
  if (offsets[0] != 0)
    fail<ValueError>("the offsets of segments must start at 0, but start at ", offsets[0]);
  const auto fall = std::ranges::is_sorted_until(offsets);
  if (fall == offsets.end()) return;
  fail<ValueError>("the offsets of segments must never fall, but go from ", fall[-1], " to ", *fall,
                   " at position ", fall - offsets.begin());
}

}  // namespace slicekit
