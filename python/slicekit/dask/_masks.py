"""Reads and writes through a Dask mask. Each chunk of x meets only the mask's chunk beside it."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from dask.base import tokenize

from slicekit.dask._arrays import as_dask
from slicekit.dask._cuts import (
    MASK_FAULT,
    Cuts,
    cuts_of,
    cuts_of_entries,
    even_share,
    fitted,
    masked_name,
    merged,
    recut,
)
from slicekit.dask._graphs import preferred_bytes, shape_of
from slicekit.dask._grid import Frame, Grid, Label
from slicekit.dask._indices import CheckedIndex

_JOINED_AT_ONCE = 4


def beside(mask: Any, x: Any, axes: Sequence[int]) -> Any:
    """The mask, cut like those axes of x."""
    for own, axis in enumerate(axes):
        mask = fitted(mask, own, cuts_of(x, axis), MASK_FAULT)
    return mask


def banded(array: Any, axes: Sequence[int], x: Any) -> Any:
    """x or its mask, with several chunks only along the first of `axes`: they follow in C order."""
    return list(_stages_of_banding(array, axes, x))[-1]


def _stages_of_banding(array: Any, axes: Sequence[int], x: Any) -> Iterator[Any]:
    """Each stage makes the chunks wider, and as much thinner if those of x would be too large.

    To do it all in one would take a task for each pair of chunks in a row.
    """
    yield array
    size = math.prod(x.chunksize) * x.itemsize
    for axis in axes[1:]:
        while (count := min(array.numblocks[axis], _JOINED_AT_ONCE)) > 1:
            size *= count
            if size <= preferred_bytes():
                array = merged(array, axis, count)
            elif array.itemsize * count <= x.itemsize:
                # A mask's chunks stay smaller than x's in this order, which takes fewer tasks.
                array = _thinned(merged(array, axis, count), axes[0], count)
            else:
                array = merged(_thinned(array, axes[0], count), axis, count)
            yield array


def _thinned(array: Any, axis: int, count: int) -> Any:
    if shape_of(array)[axis] is None:
        return array
    shares = (even_share(n, i, count) for n in array.chunks[axis] for i in range(count))
    return recut(array, axis, tuple(filter(None, map(len, shares))) or (0,))


def _unbanded(array: Any, like: Any, axes: Sequence[int]) -> Any:
    """With the chunks of `like`, by way of the same stages."""
    for stage in list(_stages_of_banding(like, axes, like))[-2::-1]:
        for axis in reversed(axes):
            if array.numblocks[axis] != stage.numblocks[axis]:
                array = fitted(array, axis, cuts_of(stage, axis))
    return array


def _mask_of(x: Any, index: CheckedIndex) -> tuple[Any, range, Label]:
    """The mask, its axes in x, and its axis in the result. Slices alone have a mask of no axes."""
    selection = index.selection
    enclosed = range(selection.table_begin, selection.table_end)
    if not index.lone_mask:
        return as_dask(np.array(all(index.flags))), range(0), enclosed[0] if index.flags else None
    first, mask = index.lone_mask
    axes = range(first, first + mask.ndim)
    label = next(
        i for i in enclosed if selection.shape[i] is None and selection.walks[i][0] is None
    )
    return beside(mask, x, axes), axes, label


def read(x: Any, index: CheckedIndex) -> Any:
    mask, axes, label = _mask_of(x, index)
    if axes:
        x, mask = banded(x, axes, x), banded(mask, range(mask.ndim), x)
    grid = Grid(x, index.selection, axes, {label: _entries(mask, index)})
    details = x, mask, index.selection
    name = masked_name(mask, *details) if axes else "slicekit-sliced-" + tokenize(*details)
    tasks = {}
    for place, stripe in itertools.product(np.ndindex(mask.numblocks), grid.stripes()):
        numbers = {**stripe.numbers, label: sum(place[:1])}
        tasks[(name, *grid.place_in_result(numbers))] = (
            functools.partial(_read, grid.frame, stripe.slices),
            (x.name, *grid.place_in_x(place, stripe)),
            (mask.name, *place),
        )
    return grid.result(name, tasks, [x, mask])


def _entries(mask: Any, index: CheckedIndex) -> Cuts:
    return cuts_of_entries(mask) if mask.ndim else Cuts((int(all(index.flags)),))


def _read(frame: Frame, slices: tuple[slice, ...], chunk: Any, mask: Any) -> Any:
    return frame.to_result(frame.read(chunk, (mask, *slices)))


def write(x: Any, index: CheckedIndex, value: Any, options: dict[str, Any]) -> Any:
    mask, axes, label = _mask_of(x, index)
    from_end = 0 if label is None else len(index.selection.shape) - label
    # The order of the true elements matters only if each has a value of its own.
    is_ordered = bool(axes) and from_end <= value.ndim and value.shape[-from_end] != 1
    source, mask = (
        (banded(x, axes, x), banded(mask, range(mask.ndim), x)) if is_ordered else (x, mask)
    )
    grid = Grid(source, index.selection, axes, {label: _entries(mask, index)})
    value, key_for = grid.fit(value)
    name = "slicekit-updated-" + tokenize(source, mask, index.selection, value, options)
    tasks = {}
    for place, stripe in itertools.product(np.ndindex(mask.numblocks), grid.stripes()):
        target = grid.place_in_x(place, stripe)
        tasks[(name, *target)] = (
            functools.partial(_write, grid.frame, stripe.slices, options),
            (source.name, *target),
            (mask.name, *place),
            key_for({**stripe.numbers, label: sum(place[:1])}),
        )
    result = grid.changed(name, tasks, [mask, value])
    return _unbanded(result, x, axes) if is_ordered else result


def _write(frame: Frame, slices: Any, options: Any, chunk: Any, mask: Any, value: Any) -> Any:
    return frame.written(chunk, (mask, *slices), frame.from_value(value), **options)
