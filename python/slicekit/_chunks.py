"""An index, split among the chunks of an array. A window is split into runs, not into elements."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slicekit import _core
from slicekit._boxes import Lookup, Resolved

# The columns of the engine's runs, as src/index/chunks.hpp describes them.
_ENTRY, _OFFSET, _CHUNK, _POSITION, _STEP, _COUNT = range(6)

PIECE_MODE: Final = "edge"
"""The mode under which a piece's lookups apply to its chunk."""


class ChunkGrid(NamedTuple):
    """How one axis is cut into chunks, none of which is empty."""

    length: int
    width: int
    """Of the longest chunk."""
    starts: NDArray[np.int64] | None = None
    """None if every chunk but the last has that width."""

    @classmethod
    def of(cls, lengths: Sequence[int]) -> "ChunkGrid":
        return cls(sum(lengths), max(lengths, default=1), np.cumsum([0, *lengths[:-1]]))

    @property
    def chunk_count(self) -> int:
        return -(-self.length // self.width) if self.starts is None else len(self.starts)

    def chunk_at(self, positions: Any) -> Any:
        if self.starts is None:
            return positions // self.width
        return self.starts.searchsorted(positions, "right") - 1

    def start_of(self, chunks: Any) -> Any:
        return chunks * self.width if self.starts is None else self.starts[chunks]

    def _end_of(self, chunk: int) -> Any:
        return self.start_of(chunk + 1) if chunk + 1 < self.chunk_count else self.length

    def cuts(self, positions: range, fewest: int = 1) -> list[slice]:
        """Consecutive parts of `positions` that share no chunk. Only the last is below `fewest`."""
        sides, begin = [], 0
        while begin < len(positions):
            chunk = self.chunk_at(positions[min(begin + fewest, len(positions)) - 1])
            edge = self._end_of(chunk) if positions.step > 0 else self.start_of(chunk) - 1
            end = min(len(range(positions.start, edge, positions.step)), len(positions))
            sides.append(slice(begin, end))
            begin = end
        return sides


class Entries:
    """The lookups on some `axes` of an array, broadcast together and flattened.

    They select the axes of the table along which they vary, and then one for each window.
    """

    def __init__(self, resolved: Resolved, axes: Iterable[int]) -> None:
        self.axes, self.mode = sorted(axes), resolved.mode
        self.result_axes = sorted({i for axis in self.axes for i in resolved.spanned_by(axis)})
        self.shape = tuple(resolved.shape[i] for i in self.result_axes)
        self.table_axes = [i for i in self.result_axes if i in resolved.table]
        self.window_axes = [resolved.result_axes[a] for a in self.axes if a in resolved.result_axes]
        self.table_shape = tuple(resolved.shape[i] for i in self.table_axes)
        table = [resolved.shape[i] if i in self.result_axes else 1 for i in resolved.table]

        def flat(field: Any) -> Any:
            return np.broadcast_to(field, table).ravel() if isinstance(field, np.ndarray) else field

        self.lookups = [Lookup(*map(flat, resolved.lookups[axis])) for axis in self.axes]

    def part(self, side: slice) -> list[Lookup]:
        """The lookups for a part of the first axis that they select, which may be a lone window."""
        if not self.table_shape:
            return [lookup.cut([slice(None)], side) for lookup in self.lookups]
        inner = math.prod(self.table_shape[1:])
        entries = [slice(side.start * inner, side.stop * inner)]
        return [lookup.cut(entries, slice(0, lookup.size)) for lookup in self.lookups]


def separate_entries(resolved: Resolved, shape: Sequence[int]) -> list[Entries]:
    """Lookups that share no axis of the result can be taken in turn, as in `outer` or a padding.

    Their entries are then the sum of theirs, not the product. Those that leave least come first.
    """
    sets: list[list[int]] = []
    for axis in resolved.lookups:
        own = resolved.spanned_by(axis)
        linked = [axes for axes in sets if any(own & resolved.spanned_by(a) for a in axes)]
        sets = [axes for axes in sets if axes not in linked]
        sets.append([axis, *(other for axes in linked for other in axes)])

    def share(entries: Entries) -> float:
        return math.prod(entries.shape) / max(math.prod(shape[axis] for axis in entries.axes), 1)

    return sorted((Entries(resolved, axes) for axes in sets), key=share)


class Piece(NamedTuple):
    """What flat lookups select in one chunk: a list of boxes, each of which is from one entry."""

    chunk: tuple[int, ...]
    lookups: list[Lookup]
    """Where the boxes are in the chunk."""
    places: list[Lookup]
    """Where they are in the selection: their entries, and then their part of each window."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Of its boxes, padded to one size."""
        return flat_shape(self.lookups)

    @property
    def size(self) -> int:
        """Its elements, without the padding."""
        counts = [place.counts for place in self.places if place.counts is not None]
        return int(np.prod(counts, axis=0).sum()) if counts else len(self.places[0].starts)


class Split:
    """What flat lookups select, as boxes that each lie in one chunk and are from one entry.

    The boxes of a chunk are together, and in the selection's order.
    """

    def __init__(self, lookups: Sequence[Lookup], grids: Sequence[ChunkGrid], mode: Any) -> None:
        runs = [_runs_of(lookup, grid, mode) for lookup, grid in zip(lookups, grids, strict=True)]
        entries, picks = _combinations(runs, len(lookups[0].starts))
        owners = 0
        for own, pick, grid in zip(runs, picks, grids, strict=True):
            owners = owners * grid.chunk_count + own.chunks[pick]
        order, self.firsts = _grouped(np.asarray(owners))
        """Where each chunk's boxes begin, and then where the last end."""
        self.places = [Lookup(order if entries is None else entries[order])]
        """Where the boxes are in the selection: their entries, and their part of each window."""
        self.lookups: list[Lookup] = []
        """Where they are in the array, under `PIECE_MODE`."""
        self.chunks: list[NDArray[np.int64]] = []
        """On each axis, the number of each chunk that has any."""
        for own, pick in zip(runs, picks, strict=True):
            self._add(own, order if isinstance(pick, slice) else pick[order])

    def _add(self, runs: "_Runs", order: NDArray[np.int64]) -> None:
        self.chunks.append(runs.chunks[order[self.firsts[:-1]]])
        self.lookups.append(runs.lookup.taken(order))
        if runs.offsets is not None:
            self.places.append(self.lookups[-1]._replace(starts=runs.offsets[order], steps=None))

    def boxes(self, first: int, end: int) -> tuple[list[Lookup], list[Lookup]]:
        """The lookups and the places for some of the chunks, padded to their longest run."""
        side = slice(self.firsts[first], self.firsts[end])
        return [own.taken(side) for own in self.lookups], [own.taken(side) for own in self.places]


def by_chunk(
    lookups: Sequence[Lookup], chunks: Sequence[Sequence[int]], mode: Any
) -> Iterator[Piece]:
    """A piece for each chunk that has any element. Its boxes are in the selection's order."""
    if not all(map(sum, chunks)):
        return
    grids = list(map(ChunkGrid.of, chunks))
    split = Split(lookups, grids, mode)
    for number, chunk in enumerate(zip(*(along.tolist() for along in split.chunks), strict=True)):
        found, places = split.boxes(number, number + 1)
        local = zip(found, grids, chunk, strict=True)
        yield Piece(chunk, [own.moved(-grid.start_of(at)) for own, grid, at in local], places)


class _Runs(NamedTuple):
    """One lookup, cut where it passes from chunk to chunk."""

    lookup: Lookup
    chunks: NDArray[np.int64]
    entries: NDArray[np.int64] | None = None
    """None if each entry is one run."""
    offsets: NDArray[np.int64] | None = None
    """In the window, if it is one."""


def _runs_of(lookup: Lookup, grid: ChunkGrid, mode: Any) -> _Runs:
    starts = lookup.starts
    if lookup.size is None and starts.view(np.uint64).max(initial=0) < grid.length:
        return _Runs(lookup, grid.chunk_at(starts))
    windows = np.empty((len(starts), 3), np.int64)
    windows[:, 0] = starts
    windows[:, 1] = 1 if lookup.steps is None else lookup.steps
    windows[:, 2] = (lookup.size or 1) if lookup.counts is None else lookup.counts
    listed = np.empty(0, np.int64) if grid.starts is None else grid.starts
    runs = _core._runs_by_chunk(mode, windows, grid.length, grid.width, listed).T
    found = Lookup(runs[_POSITION], lookup.size, runs[_STEP], runs[_COUNT])
    if lookup.size is None:
        return _Runs(Lookup(found.starts), runs[_CHUNK], runs[_ENTRY])
    return _Runs(found, runs[_CHUNK], runs[_ENTRY], runs[_OFFSET])


def _combinations(runs: Sequence[_Runs], count: int) -> tuple[Any, list[Any]]:
    """Every choice of one run on each axis for each entry: the entries, and the runs' numbers."""
    if len(runs) == 1 or all(own.entries is None for own in runs):
        return runs[0].entries, [slice(None)] * len(runs)
    entries = np.arange(count)
    picks: list[NDArray[np.intp]] = []
    for own in runs:
        totals = (
            np.ones(count, int) if own.entries is None else np.bincount(own.entries, None, count)
        )
        counts = totals[entries]
        shifts = totals.cumsum()[entries] - counts.cumsum()
        picks = [pick.repeat(counts) for pick in picks]
        entries = entries.repeat(counts)
        picks.append(np.arange(len(entries)) + shifts.repeat(counts))
    return entries, picks


def _grouped(keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """A stable order for the keys, and where each value begins in it, with the end."""
    # NumPy sorts narrow integers by counting, which is several times as fast.
    keys = keys.astype(np.min_scalar_type(keys.max(initial=0)))
    order = keys.argsort(kind="stable")
    keys = keys[order]
    is_first = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:-1])
    return order, np.flatnonzero(is_first)


def flat_shape(lookups: Sequence[Lookup]) -> tuple[int, ...]:
    """What flat lookups select: their entries, and an axis for each window."""
    return (len(lookups[0].starts), *(own.size for own in lookups if own.size is not None))


def index_of(lookups: Iterable[Lookup]) -> tuple[Any, ...]:
    return tuple(lookup.item() for lookup in lookups)
