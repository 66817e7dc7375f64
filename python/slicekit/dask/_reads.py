"""`get` on a Dask array."""

import math
from typing import Any

import dask.array as da
import numpy as np

from slicekit._boxes import Resolved, as_fill, as_slice
from slicekit._chunks import Entries, separate_entries
from slicekit.dask._files import read_in_chunks, source_of
from slicekit.dask._gather import gather
from slicekit.dask._graphs import as_dask, computed, sides_of, whole_rows


def get(x: Any, index: object, *, mode: Any = "raise", fill: Any = 0) -> Any:
    """Return `slicekit.get` of a Dask array, as another. The index is checked at once.

    If x is from `from_file`, each worker reads only the ranges that its part of the result needs.

    Args:
        x: A Dask array.
        index: As for `slicekit.get`. A Dask array in it is computed first.
        mode: As for `slicekit.get`.
        fill: As for `slicekit.get`.

    Returns:
        A Dask array, which is not yet computed.

    Raises:
        IndexError: A position is out of range, or the index is not valid for x's shape.
        ValueError: x's shape is not known, or `slicekit.get` would refuse an item or the mode.

    Example:
        >>> import dask.array as da
        >>> sk.dask.get(da.arange(10, chunks=4), sk.window(8, 3), mode="wrap").compute()
        array([8, 9, 0])
    """
    x = as_dask(x)
    resolved = Resolved(x.shape, computed(index), mode)
    fill = as_fill(fill, x.dtype) if resolved.reads_fill else None
    if 0 in resolved.shape:
        return da.from_array(np.empty(resolved.shape, x.dtype), chunks=-1)
    if source := source_of(x):
        return read_in_chunks(source, resolved, "auto", 0 if fill is None else fill)
    if not resolved.lookups and not resolved.result_axes:
        # An integer on every axis would give a scalar, which has no byte order or width of its own.
        return x[tuple(map(as_slice, resolved.ranges.values()))].reshape(resolved.shape)
    return _selected(x, resolved, fill)


def _selected(x: Any, resolved: Resolved, fill: Any) -> Any:
    result = x[tuple(_basic_item(resolved, axis) for axis in range(x.ndim))]
    # Each axis is known by its place in the result, or until it is looked up by ~ its place in x.
    order = [
        ~axis if axis in resolved.lookups else resolved.result_axes[axis]
        for axis in sorted({*resolved.lookups, *resolved.result_axes})
    ]
    for entries in separate_entries(resolved, x.shape):
        front = da.moveaxis(
            result, [order.index(~a) for a in entries.axes], range(len(entries.axes))
        )
        result = _gathered(front, entries, fill)
        order = entries.result_axes + [place for place in order if ~place not in entries.axes]
    new_axes = tuple(slice(None) if i in order else None for i in range(len(resolved.shape)))
    return result.transpose(np.argsort(order).tolist())[new_axes]


def _basic_item(resolved: Resolved, axis: int) -> int | slice:
    if axis in resolved.lookups:
        return slice(None)
    positions = resolved.ranges[axis]
    return as_slice(positions) if axis in resolved.result_axes else positions[0]


def _gathered(x: Any, entries: Entries, fill: Any) -> Any:
    count, *inner = entries.shape or (1,)
    row_bytes = math.prod([*inner, *x.chunksize[len(entries.axes) :], x.itemsize])
    lengths = da.core.normalize_chunks(whole_rows([count], row_bytes), (count,))[0]
    parts = [entries.part(side) for side in sides_of(lengths)]
    result = gather(x, parts, (lengths, *((length,) for length in inner)), entries.mode, fill)
    return result if entries.shape else result.reshape(result.shape[1:])
