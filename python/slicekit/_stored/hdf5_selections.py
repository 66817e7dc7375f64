"""Reads by HDF5's own selections, which h5py's brackets would take twice as long to prepare."""

import math
from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from slicekit._boxes import Resolved
from slicekit._stored.factors import Boxes, Integers
from slicekit._stored.reading import Read

# With more than this in each chunk, it is faster to read the chunk and let the engine pick them.
_MOST_POINTS, _MOST_BLOCKS = 16, 3


def read_boxes(x: Any, boxes: Boxes, buffer: NDArray[Any], offsets: Integers) -> None:
    rows = buffer.shape[1]
    source = x.id.get_space()
    target = h5py.h5s.create_simple((len(buffer) * rows, *buffer.shape[2:]))
    offsets[:, 0] += np.arange(len(buffer)) * rows
    memory_type, read = h5py.h5t.py_create(buffer.dtype), x.id.read
    tables = (map(tuple, table.tolist()) for table in (boxes.starts, boxes.counts, offsets))
    for start, count, offset in zip(*tables, strict=True):
        source.select_hyperslab(start, count, boxes.steps)
        target.select_hyperslab(offset, count)
        read(target, source, buffer, memory_type)


def read_entries(read: Read) -> Any:
    """The result, if it is a list of plain boxes that seldom share a chunk, and otherwise None."""
    x, grids, selection = read.x, read.grids, read.selection
    counts = [grid.chunk_count for grid in grids]
    count = math.prod(selection.shape[: selection.table_end])
    if selection.is_strided or not grids or 0 in selection.shape:
        return None
    if count > _MOST_POINTS * math.prod(counts):
        return None
    box = tuple(map(len, selection.ranges()))
    corners = _corners(read.resolved, x.shape)
    if corners is None or len(corners) * math.prod(box) != math.prod(selection.shape):
        return None
    chunks: Any = np.ravel_multi_index((corners // [grid.width for grid in grids]).T, counts)
    order, are_points = chunks.argsort(), math.prod(box) == 1
    touched = 1 + np.count_nonzero(np.diff(chunks[order]))
    if count > (_MOST_POINTS if are_points else _MOST_BLOCKS) * touched:
        return None
    result = np.zeros((len(corners), *box), x.dtype)  # HDF5 may skip chunks that it lacks.
    _read_points(x, corners, result) if are_points else _read_blocks(x, corners, order, result)
    return result.reshape(selection.shape)


def _corners(resolved: Resolved, shape: Sequence[int]) -> Integers | None:
    """Of each entry's box. None unless the entries come first, and their boxes are unbroken."""
    rank = len(resolved.table)
    if resolved.table != tuple(range(rank)) or any(p.step != 1 for p in resolved.ranges.values()):
        return None
    corners = np.empty((*resolved.shape[:rank], len(shape)), np.int64)
    for axis, positions in resolved.ranges.items():
        corners[..., axis] = positions.start
    for axis, (starts, size, steps, counts) in resolved.lookups.items():
        is_inside = starts.min() >= 0 and starts.max() <= shape[axis] - (size or 1)
        if steps is not None or counts is not None or not is_inside:
            return None
        corners[..., axis] = starts
    return corners.reshape(-1, len(shape))


def _read_points(x: Any, corners: Integers, result: NDArray[Any]) -> None:
    source = x.id.get_space()
    source.select_elements(corners.view(np.uint64))
    x.id.read(h5py.h5s.create_simple((len(result),)), source, result)


def _read_blocks(x: Any, corners: Integers, order: Integers, result: NDArray[Any]) -> None:
    """In the order of their chunks, which HDF5's cache then still has."""
    source, target = x.id.get_space(), h5py.h5s.create_simple(box := result.shape[1:])
    memory_type, read = h5py.h5t.py_create(result.dtype), x.id.read
    source.select_hyperslab((0,) * len(box), box)
    for entry, corner in zip(order.tolist(), map(tuple, corners[order].tolist()), strict=True):
        source.offset_simple(corner)
        read(target, source, result[entry], memory_type)
