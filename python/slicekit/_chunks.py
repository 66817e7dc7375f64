"""Lookups, split among the chunks of an array. A window is split into runs, not into elements."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slicekit import _core
from slicekit._boxes import Lookup, Resolved

# The columns of the engine's runs, as src/index/chunks.hpp describes them.
_ENTRY, _OFFSET, _CHUNK, _POSITION, _STEP, _COUNT = range(6)

PIECE_MODE = "edge"
"""The mode under which a piece's lookups apply to its chunk."""


class Entries:
    """The lookups on some `axes` of an array, broadcast together and flattened.

    They select the axes of the table along which they vary, and then one for each window.
    """

    def __init__(self, resolved: Resolved, axes: Iterable[int]) -> None:
        self.axes, self.mode = sorted(axes), resolved.mode
        self.result_axes = sorted({i for axis in self.axes for i in resolved.spanned_by(axis)})
        self.shape = tuple(resolved.shape[i] for i in self.result_axes)
        self.table_shape = tuple(resolved.shape[i] for i in self.result_axes if i in resolved.table)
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


def by_chunk(
    lookups: Sequence[Lookup], chunks: Sequence[Sequence[int]], mode: Any
) -> Iterator[Piece]:
    """A piece for each chunk that has any element. Its boxes are in the selection's order."""
    if not all(map(sum, chunks)):
        return
    runs = [_runs_of(lookup, along, mode) for lookup, along in zip(lookups, chunks, strict=True)]
    picks = _combinations(runs, len(lookups[0].starts))
    places = [own[pick, _CHUNK] for own, pick in zip(runs, picks, strict=True)]
    owners = np.ravel_multi_index(places, [len(lengths) for lengths in chunks])
    order = np.argsort(owners, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(order) else ():
        yield _piece_of(lookups, [own[pick[group]] for own, pick in zip(runs, picks, strict=True)])


def _runs_of(lookup: Lookup, lengths: Sequence[int], mode: Any) -> Any:
    windows = np.empty((len(lookup.starts), 3), np.int64)
    windows[:, 0] = lookup.starts
    windows[:, 1] = 1 if lookup.steps is None else lookup.steps
    windows[:, 2] = (lookup.size or 1) if lookup.counts is None else lookup.counts
    return _core._runs_by_chunk(mode, windows, np.cumsum([0, *lengths]))


def _combinations(runs: Sequence[NDArray[np.int64]], count: int) -> list[NDArray[np.intp]]:
    """For each of the entries, every choice of one run on each axis, by their numbers."""
    entries = np.arange(count)
    picks: list[NDArray[np.intp]] = []
    for own in runs:
        totals = np.bincount(own[:, _ENTRY], minlength=count)
        counts = totals[entries]
        shifts = totals.cumsum()[entries] - counts.cumsum()
        picks = [pick.repeat(counts) for pick in picks]
        entries = entries.repeat(counts)
        picks.append(np.arange(len(entries)) + shifts.repeat(counts))
    return picks


def _piece_of(lookups: Sequence[Lookup], runs: Sequence[NDArray[np.int64]]) -> Piece:
    piece = Piece(
        tuple(int(own[0, _CHUNK]) for own in runs), [], [Lookup(runs[0][:, _ENTRY].copy())]
    )
    for lookup, own in zip(lookups, runs, strict=True):
        if lookup.size is None:
            piece.lookups.append(Lookup(own[:, _POSITION].copy()))
            continue
        starts, steps, counts, offsets = own.T[[_POSITION, _STEP, _COUNT, _OFFSET]]
        piece.lookups.append(Lookup(starts, int(counts.max()), steps, counts))
        piece.places.append(Lookup(offsets, int(counts.max()), None, counts))
    return piece


def flat_shape(lookups: Sequence[Lookup]) -> tuple[int, ...]:
    """What flat lookups select: their entries, and an axis for each window."""
    return (len(lookups[0].starts), *(own.size for own in lookups if own.size is not None))


def index_of(lookups: Iterable[Lookup]) -> tuple[Any, ...]:
    return tuple(lookup.item() for lookup in lookups)
