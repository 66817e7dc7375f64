#pragma once

#include <span>

#include "index/bounds.hpp"

// The rules for the items that NumPy does not have. Each function throws an error that names what
// is wrong.
namespace slicekit {

/// Each lap of a ring is planned on its own, so a mistyped size would otherwise take hours.
inline constexpr int64_t kMaxLaps = 1 << 24;

/// `bounds` are those of its starts. No array is read.
void check_form(const Window& window, const Bounds& bounds);
void check_form(const Segments& segments);

/// The offsets of segments must start at zero, and never fall.
void check_offsets(std::span<const int64_t> offsets);

/// Its axis in an array of `rank` axes, counted from the first.
int checked_axis(const Along& along, int rank);

/// The shape that it selects from an array of `shape`.
Shape shape_along(const Along& along, int axis, const Shape& shape);

/// Throws ValueError unless the total that was given for segments is their last offset.
void check_total(int64_t given, int64_t last_offset);

}  // namespace slicekit
