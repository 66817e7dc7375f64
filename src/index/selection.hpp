#pragma once

#include <forward_list>
#include <span>

#include "core/basics.hpp"
#include "index/bounds.hpp"
#include "index/items.hpp"
#include "slicekit/array.hpp"
#include "slicekit/index.hpp"

namespace slicekit {

inline constexpr int kNoAxis = -1;

/// How one axis of the result moves through the indexed array.
struct Walk {
  int axis;      ///< `kNoAxis` for a new axis, and for an axis along which only lookups move.
  int64_t step;  ///< For a window, that which most of its entries are likely to have.
};

/// A mask's true elements are counted in equal chunks, so that threads know where their output
/// starts. This is the total after each chunk; it is empty for a mask that was not counted.
struct MaskTotals : SmallVector<int64_t, 2> {
  using SmallVector::SmallVector;

  /// A GPU has one total here, and keeps the others itself.
  std::shared_ptr<void> on_device;
};

/// An index array, the starts of a window, a mask or the offsets of segments, with the axis that it
/// looks up.
struct Lookup {
  Lookup(const Array& values, Bounds rules) : array(&values), bounds(rules) {}

  bool is_mask() const { return array->dtype() == DType::Bool; }

  const Array* array;  ///< In the index, or among the selection's `substitutes`.
  Bounds bounds;       ///< For a mask only `axis` counts: the first one that it covers.
  MaskTotals totals;   ///< Segments have one, unless it is unknown.
  bool is_segments = false;
  /// The table's axes that follow the array's last. If negative, so many of the array's own follow
  /// the table's last.
  int axes_after = 0;
  /// A window with a step or lengths. It cannot be planned until its stretches have been listed.
  const Window* window = nullptr;
};

/// An index resolved against a shape. The element at result position `i` lies, on each axis of the
/// indexed array, at `origin` + the steps of the walks + what the lookups give. The lookups
/// broadcast to the table: a run of the result's axes, which may have walks too. It borrows
/// the index's arrays, so it must not outlive the index.
struct Selection {
  Shape shape;                 ///< Of the result.
  SmallVector<Walk, 8> walks;  ///< One for each axis of the result.
  Shape origin;                ///< One for each axis of the indexed array.
  SmallVector<Lookup, 3> lookups;
  std::forward_list<Array> substitutes;  ///< Arrays that were made to stand in for the index's own.
  int table_begin = 0;
  int table_end = 0;
  bool has_unknown_items = false;  ///< An unknown slice, or an array that is a placeholder.
  bool reads_fill = false;         ///< Some elements may be left out.
  /// NumPy takes only a value with no axes for integers on every axis, and only a flat one for a
  /// mask over every axis.
  int max_value_rank = kMaxRank;

  bool has_table() const { return !lookups.empty(); }
  bool is_in_table(int axis) const { return axis >= table_begin && axis < table_end; }
  std::span<const int64_t> table_shape() const {
    return {shape.begin() + table_begin, shape.begin() + table_end};
  }
};

/// Counts a mask, or checks the offsets of segments and gives the last, on whichever device.
using EntryCounter = FunctionRef<MaskTotals(const Array&)>;

/// Applies NumPy's rules, and throws its errors. Index arrays with axes are not read here: their
/// values are checked by the device that holds them.
Selection resolve(const Shape& shape, const Index& index, Mode mode, EntryCounter count_entries);

/// `resolve` for an index that is one array. Returns how many leading axes it selects rows from, or
/// zero unless it is a list of int64 or a mask of exactly those axes. Values are not looked at.
int leading_axes_of(const Shape& shape, const Array& index);

/// Throws unless a value of `shape` can be written to `selection`.
void check_value_shape(const Shape& shape, const Selection& selection);

}  // namespace slicekit
