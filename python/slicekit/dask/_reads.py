"""`get` on a Dask array."""

import functools
import math
from typing import Any

import numpy as np
from dask.array.core import normalize_chunks

from slicekit._boxes import Resolved, as_fill, as_slice
from slicekit._chunks import Entries, separate_entries
from slicekit.dask import _masks, _outer, _routing
from slicekit.dask._arrays import as_dask, as_result
from slicekit.dask._files import read_by_table, read_in_chunks, source_of
from slicekit.dask._gather import gather
from slicekit.dask._graphs import shape_of, sides_of, whole_rows
from slicekit.dask._indices import CheckedIndex, is_lazy, settled
from slicekit.dask._tables import Table


def get(x: Any, index: object, *, mode: Any = "raise", fill: Any = 0) -> Any:
    """Return `slicekit.get` of a Dask array, as another.

    If x is from `from_file`, each worker reads only the ranges that its part of the result needs.

    Args:
        x: A Dask array. The length of an axis may be unknown if the index leaves it whole, or has
            a Dask mask there and no other array.
        index: As for `slicekit.get`. It is checked at once, but the Dask arrays in it stay on the
            workers, so a fault in their values is raised when the result is computed.
        mode: As for `slicekit.get`.
        fill: As for `slicekit.get`.

    Returns:
        A Dask array, which is not yet computed. The length that a Dask mask selects is unknown.

    Raises:
        IndexError: A position is out of range, or the index is not valid for x's shape.
        ValueError: The index needs a length that is not known, or `slicekit.get` would refuse an
            item or the mode.
        TypeError: The chunks of an array are masked arrays, or hold objects.

    Example:
        >>> import dask.array as da
        >>> sk.dask.get(da.arange(10, chunks=4), sk.window(8, 3), mode="wrap").compute()
        array([8, 9, 0])
        >>> x = da.arange(10, chunks=4)
        >>> sk.dask.get(x, x % 3 == 0).compute()
        array([0, 3, 6, 9])
    """
    return as_result(selected(as_dask(x), index, mode, fill))


def selected(x: Any, index: Any, mode: Any, fill: Any) -> Any:
    """`get`, on classic arrays."""
    index = settled(index)
    if is_lazy(index) or None in shape_of(x):
        return _split_by_workers(x, CheckedIndex(x, index, mode), fill)
    return _split_here(x, Resolved(x.shape, index, mode), fill)


def _split_by_workers(x: Any, index: CheckedIndex, fill: Any) -> Any:
    element = as_fill(fill, x.dtype) if index.selection.reads_fill else None
    source = source_of(x)
    # A mask that is worked out from x needs all of the file anyway.
    if source and not (index.lone_mask and x.name in index.lone_mask[1].dask.layers):
        return read_by_table(source, Table(x, index), 0 if element is None else element)
    if index.lone_mask or not index.lookups:
        return _masks.read(x, index)
    if steps := _outer.steps_of(index):
        return functools.reduce(lambda own, step: selected(own, step, index.mode, fill), steps, x)
    return _routing.read(Table(x, index), element)


def _split_here(x: Any, resolved: Resolved, fill: Any) -> Any:
    fill = as_fill(fill, x.dtype) if resolved.reads_fill else None
    if 0 in resolved.shape:
        return as_dask(np.empty(resolved.shape, x.dtype))
    if source := source_of(x):
        return read_in_chunks(source, resolved, "auto", 0 if fill is None else fill)
    if not resolved.lookups and not resolved.result_axes:
        # An integer on every axis would give a scalar, which has no byte order or width of its own.
        return x[tuple(map(as_slice, resolved.ranges.values()))].reshape(resolved.shape)
    return _looked_up(x, resolved, fill)


def _looked_up(x: Any, resolved: Resolved, fill: Any) -> Any:
    result = x[tuple(_basic_item(resolved, axis) for axis in range(x.ndim))]
    # Each axis is known by its place in the result, or until it is looked up by ~ its place in x.
    order = [
        ~axis if axis in resolved.lookups else resolved.result_axes[axis]
        for axis in sorted({*resolved.lookups, *resolved.result_axes})
    ]
    for entries in separate_entries(resolved, x.shape):
        front = [order.index(~axis) for axis in entries.axes]
        back = [axis for axis in range(result.ndim) if axis not in front]
        result = _gathered(result.transpose(front + back), entries, fill)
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
    lengths = normalize_chunks(whole_rows([count], row_bytes), (count,))[0]
    parts = [entries.part(side) for side in sides_of(lengths)]
    result = gather(x, parts, (lengths, *((length,) for length in inner)), entries.mode, fill)
    return result if entries.shape else result.reshape(result.shape[1:])
