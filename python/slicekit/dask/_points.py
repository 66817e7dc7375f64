"""An index's arrays and windows as a flat list of points, which can be split by chunk."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from slicekit import _core
from slicekit._boxes import Lookup, Resolved
from slicekit._index import Outer
from slicekit.dask._graphs import array_of, sides_of

Positions = Sequence[NDArray[np.int64]]
Group = tuple[tuple[int, ...], NDArray[np.intp], tuple[NDArray[np.int64], ...]]


class Points:
    """Those that the lookups on some `axes` of an array of `shape` select together.

    Their own axes are those of the table along which they vary, and then one for each window.
    """

    def __init__(self, resolved: Resolved, shape: Sequence[int], axes: Iterable[int]) -> None:
        self.axes = sorted(axes)
        self.result_axes = sorted({i for axis in self.axes for i in resolved.spanned_by(axis)})
        self.shape = tuple(resolved.shape[i] for i in self.result_axes)
        self.positions: list[NDArray[np.int64]] = []
        for axis in self.axes:
            positions = _positions_of(resolved.lookups[axis], shape[axis], resolved.mode)
            spanned = resolved.spanned_by(axis)
            lengths = [resolved.shape[i] if i in spanned else 1 for i in self.result_axes]
            self.positions.append(np.broadcast_to(positions.reshape(lengths), self.shape).ravel())


def separate_points(resolved: Resolved, shape: Sequence[int]) -> list[Points]:
    """Lookups that share no axis of the result can be taken in turn, as in `outer` or a padding.

    Their points are then the sum of theirs, not the product. Those that leave least come first.
    """
    sets: list[list[int]] = []
    for axis in resolved.lookups:
        own = resolved.spanned_by(axis)
        linked = [axes for axes in sets if any(own & resolved.spanned_by(a) for a in axes)]
        sets = [axes for axes in sets if axes not in linked]
        sets.append([axis, *itertools.chain(*linked)])

    def share(points: Points) -> float:
        return math.prod(points.shape) / max(math.prod(shape[axis] for axis in points.axes), 1)

    return sorted((Points(resolved, shape, axes) for axes in sets), key=share)


def _positions_of(lookup: Lookup, length: int, mode: Any) -> NDArray[Any]:
    """With one more axis, for the elements of each entry. Those that are left out lie outside."""
    starts, size, steps, counts = lookup
    if size is None:
        return starts[..., None]
    elements = np.arange(size)
    unfolded = starts[..., None] + elements * (1 if steps is None else steps[..., None])
    unfolded, is_kept = np.broadcast_arrays(
        unfolded, True if counts is None else elements < counts[..., None]
    )
    positions = np.full(unfolded.shape, -1)
    # Each element follows the mode as an index does. In `outer`, even a lone one has a lookup.
    ((_, stretches, _),) = _core._lookups([length], Outer(unfolded[is_kept]), mode)
    positions[is_kept] = stretches[:, 0]
    return positions


def by_chunk(positions: Positions, chunks: Sequence[Sequence[int]]) -> Iterator[Group]:
    """Each chunk that has points, their numbers in order, and their positions in it."""
    edges = [np.cumsum([0, *lengths]) for lengths in chunks]
    is_inside = [(p >= 0) & (p < e[-1]) for p, e in zip(positions, edges, strict=True)]
    numbers = np.flatnonzero(np.logical_and.reduce(is_inside))
    places = [
        e.searchsorted(p[numbers], "right") - 1 for p, e in zip(positions, edges, strict=True)
    ]
    owners = np.ravel_multi_index(places, [len(lengths) for lengths in chunks])
    order = np.argsort(owners, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(order) else ():
        place, own = tuple(int(along[group[0]]) for along in places), numbers[group]
        yield (
            place,
            own,
            tuple(p[own] - e[i] for p, e, i in zip(positions, edges, place, strict=True)),
        )


def gather(
    x: Any, positions: Positions, lengths: Sequence[int], inner: tuple[int, ...], fill: Any
) -> Any:
    """The points on the first axes of x, in chunks of `lengths` times the shape `inner`.

    Only the points travel between workers. Those outside x read `fill`.
    """
    name = "slicekit-gather-" + tokenize(x, positions, lengths, inner, fill)
    lookup_chunks, other_chunks = x.chunks[: len(positions)], x.chunks[len(positions) :]
    tasks: dict[Any, Any] = {}
    for row, side in enumerate(sides_of([length * math.prod(inner) for length in lengths])):
        groups = list(by_chunk([along[side] for along in positions], lookup_chunks))
        for other in itertools.product(*(range(len(along)) for along in other_chunks)):
            pieces = [(f"{name}-piece", row, *place, *other) for place, _, _ in groups]
            for piece, (place, _, local) in zip(pieces, groups, strict=True):
                tasks[piece] = (functools.partial(_core.get, index=local), (x.name, *place, *other))
            rest = tuple(along[i] for along, i in zip(other_chunks, other, strict=True))
            numbers = [group[1] for group in groups]
            merge = functools.partial(_merge, (lengths[row], *inner), rest, x.dtype, numbers, fill)
            tasks[(name, row, *[0] * len(inner), *other)] = (merge, pieces)
    chunks = (tuple(lengths), *((length,) for length in inner), *other_chunks)
    return array_of(name, tasks, chunks, x.dtype, [x])


def _merge(
    shape: tuple[int, ...],
    rest: tuple[int, ...],
    dtype: np.dtype[Any],
    numbers: Sequence[NDArray[np.intp]],
    fill: Any,
    pieces: Sequence[NDArray[Any]],
) -> NDArray[Any]:
    result = np.empty((math.prod(shape), *rest), dtype)
    if sum(map(len, numbers)) < len(result):
        _core.set(result, ..., fill)
    for own, piece in zip(numbers, pieces, strict=True):
        _core.set(result, own, piece, unique=True)
    return result.reshape(shape + rest)
