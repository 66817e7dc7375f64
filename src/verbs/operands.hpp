#pragma once

#include "core/layout.hpp"
#include "index/selection.hpp"
#include "verbs/caller.hpp"

// What the verbs do to their operands before any element of the result is written.
namespace slicekit {

/// Resolves and checks `index` as far as it is known. Lengths may be unknown, and arrays
/// placeholders.
Selection infer(const Shape& shape, const Index& index, Mode mode);

/// Resolves `index`, and lists the positions of any mask that is mixed with other arrays. Without
/// `needs_count`, a lone mask is not counted and the length of its axis stays unknown.
Selection select(const Shape& shape, const Index& index, Mode mode, Caller& caller,
                 bool needs_count = true);

/// Replaces each mask, which has been counted, with its positions on each of its axes.
void list_masks(Selection& selection, const Shape& shape);

/// The bytes that are selected; for a mask that was not counted, the most that can be.
int64_t selected_bytes(const Selection& selection, DType dtype);

/// The memory that `selection` can reach in `indexed`.
Extent selected_extent(const Array& indexed, const Selection& selection);

/// Throws ValueError if elements of `target`, or of its `selection` if given, may share memory.
void check_no_shared_elements(const Array& target, const Selection* selection, const char* role);

/// Throws unless `out` can take a result of `dtype` and `shape`. Of a placeholder, only the type
/// and the known lengths are checked.
void check_out(const Array& out, DType dtype, const Shape& shape);

/// The fill value as one element of `dtype`, in memory of its own.
Array fill_element(ReadMode options, DType dtype);

/// Throws TypeError unless `value` can be cast to `target`, or reduced into it.
void check_types(DType target, DType value, Reduce reduce);

/// A copy of `array` as `dtype`. Axes that `array` broadcasts stay broadcast.
Array copy_as(const Array& array, DType dtype);

/// Readies the table for planning, and sends index arrays from the host to a GPU. If that is all of
/// them, they are checked first, which spares a wait. Throws ValueError for one on any other
/// device.
Check place_lookups(Selection& selection, Device device);

/// Sees to it that nothing is written unless all indices are good.
Check check_first(Device device, Check check, FunctionRef<void()> check_on_host);

/// Reads a selection whose lookups have been placed. It throws for an index that is out of range,
/// which may leave `out` partly written.
void read(const Array& x, const Selection& selection, const Array& out, ReadMode options,
          Check check);

/// Replaces each index array that overlaps `written` with a copy.
void detach_lookups(Selection& selection, Extent written);

}  // namespace slicekit
