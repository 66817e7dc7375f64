"""Zarr's arrays. Each call into Zarr is slow, and reads the chunks that it needs side by side."""

import asyncio
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.core.sync import sync

from slicekit._boxes import as_slice
from slicekit._chunks import ChunkGrid
from slicekit._stored.factors import Batch, Boxes, Factor, Integers, LookupFactor
from slicekit._stored.reading import Read, check_type
from slicekit._stored.staging import staged

_STEP_BYTES = 16 << 20

# A call of its own for one chunk adds as much time as this many listed positions do.
_POSITIONS_FOR_CALL = 1536

# Zarr counts the listed positions in every chunk, even where a huge array has just a few.
_COUNTS_FOR_CALL = 1 << 16


# What Zarr takes for each element where it lists the coordinates of them all.
_COORDINATE_BYTES = 64


def get(x: Any, index: object, mode: Any, fill: Any) -> Any:
    check_type(x.dtype)
    read = Read(x, _grids_of(x), index, mode)
    if lookups := _listable(read):
        for factor in lookups:
            factor.count_boxes(False)
        size = x.dtype.itemsize
        share = size / (size + _COORDINATE_BYTES) if _has_coordinates(x, lookups) else 1
        return read.run(functools.partial(_listed, x), int(_STEP_BYTES * share), fill)
    fetch = functools.partial(staged, x, functools.partial(_read_boxes, x))
    return read.run(fetch, _STEP_BYTES, fill)


def explain(x: Any, index: object, mode: Any) -> str:
    return str(Read(x, _grids_of(x), index, mode))


def _grids_of(x: Any) -> list[ChunkGrid]:
    try:
        return list(map(ChunkGrid, x.shape, x.chunks))
    except NotImplementedError:  # Its chunks have several sizes.
        return list(map(ChunkGrid.of, x.read_chunk_sizes))


def _listable(read: Read) -> list[LookupFactor]:
    """The lookups, if it is faster to hand Zarr their positions than a box for each chunk."""
    factors = [factor for factor in read.tables if isinstance(factor, LookupFactor)]
    if not factors or not read.chunk_count or any(own.is_sparse for own in read.slices):
        return []
    in_chunk = math.prod(int(f.counts.max()) * f.run_size for f in factors)
    in_chunk *= math.prod(own.least for own in read.slices)
    if _has_coordinates(read.x, factors) and in_chunk * _COORDINATE_BYTES > _STEP_BYTES / 4:
        return []
    listed = [int(factor.counts.sum()) * factor.run_size for factor in factors]
    counts = [grid.chunk_count for grid in read.grids]
    if _is_outer(factors):
        positions, counted = sum(listed), sum(counts[factor.axes[0]] for factor in factors)
    else:
        positions = math.prod(listed) * math.prod(own.total for own in read.slices)
        counted = math.prod(counts)
    calls = positions / _POSITIONS_FOR_CALL + counted / _COUNTS_FOR_CALL
    return factors if calls < read.chunk_count else []


def _has_coordinates(x: Any, factors: Sequence[Factor]) -> bool:
    return x.shards is not None or not _is_outer(factors)


def _is_outer(factors: Sequence[Factor]) -> bool:
    return all(len(factor.axes) == 1 for factor in factors)


class _Item(NamedTuple):
    """What a step selects on one axis of the array."""

    positions: Any
    """A range, or an array with an axis for the entries and maybe one for a window."""
    labels: list[int]
    """One for each of those axes. The step's values have them in rising order."""


def _listed(x: Any, factors: Sequence[Factor], batches: Sequence[Batch]) -> NDArray[Any]:
    found: dict[int, _Item] = {}
    walks = itertools.count(len(factors))
    for number, (factor, batch) in enumerate(zip(factors, batches, strict=True)):
        for axis, item in zip(factor.axes, batch.items, strict=True):
            if isinstance(item, range):
                found[axis] = _Item(item, [next(walks)])
            elif item.size is None:
                found[axis] = _Item(item.starts, [number])
            else:
                found[axis] = _Item(
                    _positions(*item).clip(0, x.shape[axis] - 1), [number, next(walks)]
                )
    items = [found[axis] for axis in sorted(found)]
    return _by_oindex(x, items) if _is_outer(factors) else _by_vindex(x, items)


def _positions(starts: Integers, size: int, steps: Integers, counts: Integers) -> Any:
    """A run that is shorter than the others repeats its last position."""
    return starts[:, None] + np.minimum(np.arange(size), counts[:, None] - 1) * steps[:, None]


def _by_oindex(x: Any, items: Sequence[_Item]) -> NDArray[Any]:
    index, directions = [], []
    shape: list[int] = []
    for positions, _ in items:
        is_range = isinstance(positions, range)
        directions.append(slice(None, None, -1 if is_range and positions.step < 0 else 1))
        index.append(as_slice(positions[directions[-1]]) if is_range else positions.ravel())
        shape += [len(positions)] if is_range else positions.shape
    values: NDArray[Any] = x.oindex[tuple(index)][tuple(directions)].reshape(shape)
    return values.transpose(np.argsort([label for item in items for label in item.labels]))


def _by_vindex(x: Any, items: Sequence[_Item]) -> NDArray[Any]:
    labels = sorted({label for item in items for label in item.labels})
    index = (
        np.asarray(positions)[tuple(slice(None) if label in own else None for label in labels)]
        for positions, own in items
    )
    values: NDArray[Any] = x.vindex[tuple(index)]
    return values


def _read_boxes(x: Any, boxes: Boxes, buffer: NDArray[Any], offsets: Integers) -> None:
    """On Zarr's own event loop, to which its stores' connections belong."""
    numbers = iter(range(len(buffer)))

    async def read_some() -> None:
        for number in numbers:
            start, count, offset = boxes.starts[number], boxes.counts[number], offsets[number]
            stop = start + (count - 1) * boxes.steps + 1
            box = tuple(map(slice, start.tolist(), stop.tolist(), boxes.steps))
            place = tuple(map(slice, offset, offset + count))
            buffer[number][place] = await x.async_array.getitem(box)

    async def read_all() -> None:
        readers = min(zarr.config.get("async.concurrency") or len(buffer), len(buffer))
        await asyncio.gather(*(read_some() for _ in range(readers)))

    sync(read_all())
