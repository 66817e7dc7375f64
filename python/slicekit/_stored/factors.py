"""A selection as the outer product of factors, each of which selects on some axes of the array.

A factor is cut into batches that share no chunk. One batch of each makes one step of a read.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from slicekit._boxes import Lookup
from slicekit._chunks import ChunkGrid, Entries, Split

Integers = NDArray[np.int64]

# The libraries visit every chunk between a slice's ends, which takes long where most are skipped.
_MOST_SKIPPED_CHUNKS = 16

# Each true element of a batch takes 16 bytes for its place.
_MOST_MASKED = 1 << 18


class Boxes(NamedTuple):
    """Boxes of the array, with a row for each and a column for each of some axes."""

    starts: Integers
    counts: Integers
    steps: tuple[int, ...]


class Batch(NamedTuple):
    """Some of a factor's elements."""

    boxes: Boxes
    """They hold the elements."""
    items: list[Any]
    """For each axis a `Lookup` or a range into the array. Or one mask, of the stacked boxes."""
    places: list[Any]
    """For each of the factor's axes of the result, a `Lookup` or a slice."""
    owners: Integers | None = None
    """The box that each entry of the lookups lies in."""


class Factor(Protocol):
    """Sizes are in elements of a batch, or of its boxes if that is more."""

    axes: list[int]
    table_axes: list[int | None]
    """The axes of the result that its entries run along. None is a new one, of length one."""
    walk_axes: list[int | None]
    """Those of its windows, or of its slice."""
    least: int
    """The size for one chunk."""
    total: int
    chunk_count: int
    """How many chunks it touches."""

    def batches(self, size: int) -> Iterator[Batch]: ...


class SliceFactor:
    """A slice or an integer."""

    def __init__(
        self, axis: int, result_axis: int | None, positions: range, grid: ChunkGrid
    ) -> None:
        self.axes, self.walk_axes = [axis], [result_axis]
        self.table_axes: list[int | None] = []
        self.positions, self.grid, step = positions, grid, abs(positions.step)
        self.is_sparse = len(positions) > 1 and step > _MOST_SKIPPED_CHUNKS * grid.width
        self.least = min(-(-grid.width // step), len(positions))
        self.total = 1 if self.is_sparse else len(positions)
        spanned = abs(grid.chunk_at(positions[-1]) - grid.chunk_at(positions[0])) + 1
        self.chunk_count = min(int(spanned), len(positions))

    def batches(self, size: int) -> Iterator[Batch]:
        for side in self.grid.cuts(self.positions, min(size, self.total)):
            own = self.positions[side]
            first, step = min(own[0], own[-1]), abs(own.step) if len(own) > 1 else 1
            yield Batch(Boxes(np.array([[first]]), np.array([[len(own)]]), (step,)), [own], [side])


class LookupFactor:
    """Index arrays and windows that vary together."""

    def __init__(self, entries: Entries, grids: Sequence[ChunkGrid]) -> None:
        self.axes, self.table_shape = entries.axes, entries.table_shape or (1,)
        self.table_axes: list[int | None] = [*entries.table_axes] or [None]
        self.walk_axes: list[int | None] = [*entries.window_axes]
        self.split = Split(entries.lookups, [grids[axis] for axis in self.axes], entries.mode)
        self.counts = np.diff(self.split.firsts)
        self.chunk_count = len(self.counts)
        self.run_size = math.prod(lookup.size or 1 for lookup in self.split.lookups)
        if self.chunk_count:
            self.starts, self.lengths = self._bounds(grids)
            self.count_boxes(True)

    def _bounds(self, grids: Sequence[ChunkGrid]) -> tuple[Integers, Integers]:
        """Of what is selected in each chunk."""
        firsts, lows, highs = self.split.firsts[:-1], [], []
        for axis, lookup in zip(self.axes, self.split.lookups, strict=True):
            low = high = lookup.starts
            if lookup.counts is not None and lookup.steps is not None:
                ends = lookup.starts + (lookup.counts - 1) * lookup.steps
                low, high = (pick(low, ends) for pick in (np.minimum, np.maximum))
                low, high = (side.clip(0, grids[axis].length - 1) for side in (low, high))
            lows.append(np.minimum.reduceat(low, firsts))
            highs.append(np.maximum.reduceat(high, firsts))
        return np.array(lows).T, (np.array(highs) - lows).T + 1

    def count_boxes(self, counts: bool) -> None:
        """Say whether the boxes will be read, or only the elements in them."""
        box = math.prod(self.lengths.max(0).tolist()) if counts else 1
        self.sizes = np.maximum(self.counts * self.run_size, box)
        self.least, self.total = int(self.sizes.max()), int(self.sizes.sum())

    def batches(self, size: int) -> Iterator[Batch]:
        shares = (self.sizes.cumsum() - 1) // size
        cuts = (np.flatnonzero(shares[1:] != shares[:-1]) + 1).tolist()
        for first, end in itertools.pairwise([0, *cuts, self.chunk_count]):
            lookups, (entries, *windows) = self.split.boxes(first, end)
            boxes = Boxes(self.starts[first:end], self.lengths[first:end], (1,) * len(self.axes))
            places = [*map(Lookup, _unravelled(entries.starts, self.table_shape)), *windows]
            owners = np.arange(end - first).repeat(self.counts[first:end])
            yield Batch(boxes, lookups, places, owners)


class MaskFactor:
    """A mask that selects much of its chunks. Only one batch at a time has a list of its places."""

    def __init__(
        self, mask: NDArray[Any], axes: range, table: int, grids: Sequence[ChunkGrid]
    ) -> None:
        self.mask, self.axes = mask, list(axes)
        self.table_axes: list[int | None] = [table]
        self.walk_axes: list[int | None] = []
        sides = (grids[axis].cuts(range(grids[axis].length)) for axis in axes)
        cut = [i for i, axis in enumerate(axes) if grids[axis].chunk_count > 1]
        self.row_axes = tuple(range(max(cut, default=0), mask.ndim))
        """A box's share of these is one stretch of the mask."""
        self.touched = [box for box in itertools.product(*sides) if mask[box].any()]
        self.least = math.prod(min(grids[axis].width, grids[axis].length) for axis in axes)
        self.total, self.chunk_count = mask.size, len(self.touched)

    def batches(self, size: int) -> Iterator[Batch]:
        placed = self._placed()
        count = max(min(size, _MOST_MASKED) // self.least, 1)
        while group := list(itertools.islice(placed, count)):
            masks = [self.mask[box] for box, _ in group]
            starts = np.array([[side.start for side in box] for box, _ in group])
            boxes = Boxes(starts, np.array([own.shape for own in masks]), (1,) * len(self.axes))
            yield Batch(boxes, [masks], [Lookup(np.concatenate([own for _, own in group]))])

    def _placed(self) -> Iterator[tuple[tuple[slice, ...], Integers]]:
        """Each box, with the place of each of its true elements among them all."""
        done = 0
        for band, boxes in itertools.groupby(self.touched, lambda box: box[0]):
            # For each row of the band, the place of its next true element.
            counts = np.count_nonzero(self.mask[band], axis=self.row_axes, keepdims=True)
            cursors = done + counts.cumsum().reshape(counts.shape) - counts
            done += int(counts.sum())
            for box in boxes:
                rows = cursors[(slice(None), *box[1 : self.row_axes[0]])]
                counts = np.count_nonzero(self.mask[box], axis=self.row_axes, keepdims=True)
                places = (rows.ravel() - counts.cumsum() + counts.ravel()).repeat(counts.ravel())
                places += np.arange(len(places))
                rows += counts
                yield box, places


def _unravelled(entries: Integers, shape: tuple[int, ...]) -> Sequence[Integers]:
    return [entries] if len(shape) == 1 else np.unravel_index(entries, shape)


def steps_of(factors: Sequence[Factor], size: int) -> Iterator[tuple[Batch, ...]]:
    """Every choice of one batch from each factor. Together they have about `size` elements.

    The last factors are the first to grow beyond one chunk.
    """
    room = max(size / math.prod(factor.least for factor in factors), 1)
    sizes = []
    for factor in reversed(factors):
        sizes.append(min(int(factor.least * room), factor.total))
        room = max(room * factor.least / sizes[-1], 1)
    first, *others = (f.batches(n) for f, n in zip(factors, reversed(sizes), strict=True))
    listed = list(map(list, others))
    for batch in first:
        yield from itertools.product([batch], *listed)
