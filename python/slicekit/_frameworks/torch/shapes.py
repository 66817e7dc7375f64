"""The shape of `get`'s result where some lengths are symbolic.

The engine places the axes. PyTorch works out each length that the engine could not.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols, statically_known_true

from slicekit._frameworks.shared.arguments import is_mask
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._index import Along, Segments, Window


def result_shape(x: Any, encoded: EncodedIndex) -> list[Any]:
    selection = encoded.resolve(x.shape)
    if None not in selection.shape and all(type(integer) is int for integer in encoded.integers):
        return list(selection.shape)
    if encoded.is_along:
        return _shape_along(x, *encoded.items)
    items = zip(selection.first_axes, encoded.items, strict=True)
    spans = {axis: item for axis, item in items if isinstance(item, slice | Window)}
    shape = [
        1 if axis is None else _length(x, axis, spans.get(axis, slice(None)))
        for axis, _ in selection.walks
    ]
    if encoded.is_outer:
        for number, axis in encoded.outer_axes(selection).items():
            array = encoded.arrays[number]
            shape[axis] = _new_length() if is_mask(array) else array.shape[0]
    else:
        shape[selection.table_begin : selection.table_end] = _table_shape(encoded)
    return shape


def _shape_along(x: Any, along: Along) -> list[Any]:
    if along.crop:
        return list(along.indices.shape)
    others = list(x.shape)
    others[along.axis] = 1
    return list(torch.broadcast_shapes(others, along.indices.shape))


def _new_length() -> Any:
    """A length that only the run will know."""
    return torch.library.get_ctx().new_dynamic_size()


def _length(x: Any, axis: int, span: Any) -> Any:
    if isinstance(span, Window):
        return span.size
    if free_unbacked_symbols([span.start, span.stop, span.step]):  # A bound is a tensor's value.
        return _new_length()
    if span.step is not None and span.step < 0:
        # PyTorch has no negative step, but this is the same slice of the reversed axis.
        start, stop = (None if bound is None else -1 - bound for bound in (span.start, span.stop))
        span = slice(start, stop, -span.step)
    return x.new_empty(x.shape[axis])[span].shape[0]


def _table_shape(encoded: EncodedIndex) -> Sequence[Any]:
    pairs = zip(encoded.arrays, encoded.are_offsets, strict=True)
    shapes = [array.shape for array, are_offsets in pairs if not are_offsets and not is_mask(array)]
    shapes += [(int(item),) for item in encoded.index if isinstance(item, bool)]
    totals = [item.total for item in encoded.index if isinstance(item, Segments)]
    shape = torch.broadcast_shapes(*shapes, *((total,) for total in totals if total is not None))
    is_counted = any(map(is_mask, encoded.arrays)) or any(total is None for total in totals)
    if is_counted and (not shape or statically_known_true(shape[-1] == 1)):
        return (*shape[:-1], _new_length())
    return tuple(shape)
