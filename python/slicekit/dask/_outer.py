"""Divides a read through `outer` into one for each of its arrays.

Its entries and its tasks are then the sum of theirs, not the product.
"""

import operator
from typing import Any

from slicekit._index import Outer
from slicekit.dask._indices import CheckedIndex, is_array

_WHOLE = slice(None)


def steps_of(index: CheckedIndex) -> list[Any]:
    """Indices to apply in turn, or none if there is no gain. Only the last renumbers the axes."""
    arrays = [(axis, item) for axis, item in index.lookups if index.is_outer and item.ndim]
    # Beside an empty array no position is a fault, but it would be one in a step of its own.
    if len(arrays) < 2 or any(0 in item.shape for _, item in arrays):
        return []
    items = [item for _, item in index.items]
    first = tuple(_narrowing(item) for item in items if item is not None)
    lookups = [(*[_WHOLE] * axis, item) for axis, item in arrays]
    return [first, *lookups, Outer(tuple(map(_remainder, items)))]


def _narrowing(item: Any) -> Any:
    if is_array(item):
        return _WHOLE
    if item is Ellipsis or isinstance(item, slice):
        return item
    return slice(item, operator.index(item) + 1 or None)


def _remainder(item: Any) -> Any:
    if is_array(item):
        return _WHOLE if item.ndim else item
    if item is None or item is Ellipsis:
        return item
    return _WHOLE if isinstance(item, slice) else 0
