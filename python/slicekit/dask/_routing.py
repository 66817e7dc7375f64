"""Reads and writes through positions that only the workers know.

A worker splits each block of the table into a piece for each chunk of x: the block's *route*.
A read takes each piece from its chunk, and merges a block's pieces. A write sends each piece, with
its values, to its chunk, which applies all that it gets in one call and in the index's order.
"""

import collections
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from slicekit import _core
from slicekit._boxes import Lookup
from slicekit._chunks import PIECE_MODE, Piece, flat_shape, index_of
from slicekit.dask._gather import merge
from slicekit.dask._grid import Frame
from slicekit.dask._tables import Block, BlockIndex, Table, pieces_of

Chunk = tuple[int, ...]


class _Route(NamedTuple):
    table_shape: tuple[int, ...]
    window_sizes: tuple[int, ...]
    pieces: dict[Chunk, Piece]


class _Share(NamedTuple):
    """What one block writes to one chunk."""

    lookups: list[Lookup]
    values: NDArray[Any]
    order: list[Any]
    """Keys that sort its boxes among those of other blocks, if the blocks' order is not enough."""


def _routes(table: Table) -> tuple[dict[Any, Any], list[tuple[Block, Any, list[Chunk]]]]:
    """The tasks that find the routes, and for each block its route's key and its reach."""
    tasks, blocks = {}, []
    for block in table.blocks():
        index, keys = table.index_at(block)
        key = (f"slicekit-route-{table.token}", 0, *block)
        find = functools.partial(_route, index, table.grid.x.chunks, table.mode, table.window_sizes)
        tasks[key] = (find, keys)
        blocks.append((block, key, table.reach(index)))
    return tasks, blocks


def _route(index: BlockIndex, chunks: Any, mode: Any, sizes: Any, arrays: list[Any]) -> _Route:
    lookups, shape = index.filled(arrays, list(map(sum, chunks)), mode)
    return _Route(shape, sizes, {piece.chunk: piece for piece in pieces_of(lookups, chunks, mode)})


def read(table: Table, fill: Any) -> Any:
    grid, (tasks, blocks) = table.grid, _routes(table)
    name = "slicekit-gather-" + tokenize(table.token, fill)
    for stripe in grid.stripes():
        for block, route, reach in blocks:
            place = grid.place_in_result(stripe.numbers | table.numbers(block))
            keys = [(f"{name}-piece", *block, *grid.place_in_x(chunk, stripe)) for chunk in reach]
            for key, chunk in zip(keys, reach, strict=True):
                take = functools.partial(_take, grid.frame, chunk, stripe.slices)
                tasks[key] = (take, route, (grid.x.name, *grid.place_in_x(chunk, stripe)))
            tasks[(name, *place)] = (
                functools.partial(_merge, grid.frame, reach, fill),
                route,
                keys,
            )
    return grid.result(name, tasks, [grid.x, *table.inputs])


def _take(frame: Frame, chunk: Chunk, slices: Any, route: _Route, block: Any) -> Any:
    """A chunk that has no piece gives no elements, but still the lengths of its other axes."""
    if piece := route.pieces.get(chunk):
        return frame.read(block, (*index_of(piece.lookups), *slices), mode=PIECE_MODE)
    return frame.read(block, (*[slice(0)] * len(chunk), *slices))


def _merge(frame: Frame, reach: list[Chunk], fill: Any, route: _Route, taken: list[Any]) -> Any:
    others = taken[0].shape[taken[0].ndim - len(frame.axes) + len(reach[0]) :]
    flat = (math.prod(route.table_shape), *route.window_sizes, *others)
    shape = (*route.table_shape, *flat[1:])
    by_chunk = dict(zip(reach, taken, strict=True))
    places = [index_of(piece.places) for piece in route.pieces.values()]
    pieces = [by_chunk[chunk] for chunk in route.pieces]
    return frame.to_result(merge(flat, shape, taken[0].dtype, places, fill, pieces))


def write(table: Table, value: Any, options: dict[str, Any]) -> Any:
    grid, (tasks, blocks) = table.grid, _routes(table)
    value, key_for = grid.fit(value)
    name = "slicekit-updated-" + tokenize(table.token, value, options)
    is_interleaved = any(any(block[1:]) for block, _, _ in blocks)
    for stripe in grid.stripes():
        shares = collections.defaultdict(list)
        for block, route, reach in blocks:
            own_value = key_for(stripe.numbers | table.numbers(block))
            for chunk in reach:
                place = grid.place_in_x(chunk, stripe)
                share = functools.partial(_share, grid.frame, chunk, block * is_interleaved)
                shares[place].append(key := (f"{name}-share", *block, *place))
                tasks[key] = (share, route, own_value)
        apply = functools.partial(_apply, grid.frame, stripe.slices, options)
        for place, keys in shares.items():
            tasks[(name, *place)] = (apply, (grid.x.name, *place), keys)
    return grid.changed(name, tasks, [value, *table.inputs])


def _share(frame: Frame, chunk: Chunk, block: Block, route: _Route, value: Any) -> _Share | None:
    """`block` is empty if the blocks follow each other in the index's order."""
    if not (piece := route.pieces.get(chunk)):
        return None
    value, table = frame.from_value(value), route.table_shape
    leading = (*table, *route.window_sizes)
    value = np.broadcast_to(value, (*leading, *value.shape[len(leading) :]), subok=True)
    entries, *windows = piece.places
    where = np.unravel_index(entries.starts, (1, *table))
    values = _core.get(value[None], (*where, *index_of(windows)))
    pairs = zip(block, where[1:], strict=False)
    order = [key for number, own in pairs for key in (np.full_like(own, number), own)]
    return _Share(piece.lookups, values, order)


def _apply(frame: Frame, slices: Any, options: Any, block: Any, given: list[_Share | None]) -> Any:
    """One call takes them all, because a mean or a sum of narrow floats is rounded once."""
    if not (shares := [share for share in given if share]):
        return block
    lookups, values = _concatenated(shares)
    if shares[0].order:
        order = np.lexsort(np.concatenate([share.order for share in shares], axis=1)[::-1])
        lookups, values = [_combined([lookup], order) for lookup in lookups], values[order]
    return frame.written(block, (*index_of(lookups), *slices), values, mode=PIECE_MODE, **options)


def _concatenated(shares: Sequence[_Share]) -> tuple[list[Lookup], NDArray[Any]]:
    """The boxes of every share, padded to one size."""
    lookups = list(map(_combined, zip(*(share.lookups for share in shares), strict=True)))
    flat, first = flat_shape(lookups), shares[0].values
    values, start = np.zeros((*flat, *first.shape[len(flat) :]), first.dtype), 0
    for share in shares:
        count, *sizes = share.values.shape
        values[(slice(start, start + count), *map(slice, sizes))] = share.values
        start += count
    return lookups, values


def _combined(lookups: Sequence[Any], order: Any = ...) -> Lookup:
    """Flat lookups on one axis as one, with its entries in that order."""

    def joined(field: str) -> Any:
        return np.concatenate([getattr(lookup, field) for lookup in lookups])[order]

    if lookups[0].size is None:
        return Lookup(joined("starts"))
    size = max(lookup.size for lookup in lookups)
    return Lookup(joined("starts"), size, joined("steps"), joined("counts"))
