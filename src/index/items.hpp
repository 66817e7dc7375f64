#pragma once

#include "core/basics.hpp"
#include "slicekit/index.hpp"

// What can be told of an index from the kinds of its items alone.
namespace slicekit {

/// The arrays that an item holds, in the order in which its text has them.
SmallVector<const Array*, 3> arrays_in(const Item& item);
SmallVector<Array*, 3> arrays_in(Item& item);

/// The text of each item, by its number, with the commas and brackets that go around them.
std::string items_text(std::span<const Item> items, FunctionRef<std::string(int)> text_of_item);

/// How many axes the ellipsis stands for, whether it is written or implied at the end. Throws
/// IndexError if the items cannot be shared out among `rank` axes.
int spare_axes(const Index& index, int rank);

/// For each item of a valid index, the first axis that it applies to, or would if it took any.
Shape first_axes(const Index& index, int rank);

/// True if `index` has no array, window or truth value, so that a view can stand for it.
bool is_basic(const Index& index);

/// True if `index` has a mask, a truth value, or an array or a window's starts with axes. That is
/// where NumPy's assignment takes its second way, which casts a scalar as it does an array.
bool has_arrays(const Index& index);

/// False if no element can be selected twice, whatever the values in `index` are.
bool may_repeat(const Shape& shape, const Index& index, Mode mode);

/// False if no element can be left out, so that the fill value has no part in a read.
bool reads_fill(const Index& index, Mode mode);

/// True if a mask is the only array in `index`. Its count then decides nothing but the
/// length of one axis.
bool has_lone_mask(const Index& index);

}  // namespace slicekit
