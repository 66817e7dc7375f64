"""The arrays of positions that masks and segments stand for. They are lazy if those are."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from slicekit import _core
from slicekit._fallbacks.objects import is_dask_array
from slicekit._index import Segments
from slicekit.dask._cuts import even_share, masked_name, merged
from slicekit.dask._graphs import array_of, sides_of
from slicekit.dask._masks import banded, beside


def of_mask(mask: Any, x: Any, axes: Sequence[int]) -> list[Any]:
    """An array for each of the mask's `axes` in x."""
    if not is_dask_array(mask):
        return list(np.nonzero(mask))
    bands = banded(beside(mask, x, axes), range(mask.ndim), x)
    return [_of_bands(bands, axis) for axis in range(mask.ndim)]


def _of_bands(mask: Any, axis: int) -> Any:
    name, corner = masked_name(mask, axis), (0,) * (mask.ndim - 1)
    tasks = {
        (name, i): (functools.partial(_nonzero, axis, side.start), (mask.name, i, *corner))
        for i, side in enumerate(sides_of(mask.chunks[0]))
    }
    return array_of(name, tasks, ((math.nan,) * len(tasks),), np.intp, [mask])


def _nonzero(axis: int, first_row: int, band: NDArray[Any]) -> NDArray[np.intp]:
    return np.nonzero(band)[axis] + (0 if axis else first_row)


def of_segments(segments: Segments) -> Any:
    """Lazy offsets meet on one worker, and give as many chunks as they had."""
    if not is_dask_array(segments.offsets):
        return _share_of_segments(0, 1, segments.offsets)
    offsets, total, count = (
        merged(segments.offsets, 0),
        segments.total,
        segments.offsets.numblocks[0],
    )
    name = "slicekit-segments-" + tokenize(segments.offsets, total)
    checked = (f"{name}-checked", 0)
    if total is None:
        lengths: tuple[Any, ...] = (math.nan,) * count
    else:
        count = max(min(count, int(total)), 1)
        lengths = tuple(len(even_share(int(total), i, count)) for i in range(count))
    tasks: dict[Any, Any] = {
        (name, i): (functools.partial(_share_of_segments, i, count), checked) for i in range(count)
    }
    tasks[checked] = (functools.partial(_checked_offsets, total), (offsets.name, 0))
    return array_of(name, tasks, (lengths,), np.intp, [offsets])


def _checked_offsets(total: Any, offsets: NDArray[Any]) -> NDArray[Any]:
    _core.shape((len(offsets),), Segments(offsets, total))
    return offsets.astype(np.int64)


def _share_of_segments(number: int, count: int, offsets: NDArray[Any]) -> NDArray[np.intp]:
    share = even_share(int(offsets[-1]), number, count)
    edges = np.clip(offsets.astype(np.int64), share.start, share.stop)
    return np.repeat(np.arange(len(offsets) - 1), np.diff(edges))
