"""How the chunks of a selection correspond to those of x, apart from what the lookups decide.

Workers hold every block in one *working order*: the axes of the table, then one for each window,
then one for each axis of x that is not looked up. Each axis is labelled by its place in the result,
or by None if it has length one and the result lacks it.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slicekit import _core
from slicekit._boxes import as_slice
from slicekit._chunks import ChunkGrid
from slicekit._selections import Selection
from slicekit.dask._cuts import Cuts, cuts_of, fitted
from slicekit.dask._graphs import array_of, shape_of

Label = int | None
_UNIT = Cuts((1,))


class Span(NamedTuple):
    """The part of a slice that falls in one chunk."""

    chunk: int
    positions: range


def spans_of(positions: range, lengths: Sequence[int]) -> list[Span]:
    """In the order of `positions`."""
    grid, spans = ChunkGrid.of(lengths), []
    for side in grid.cuts(positions):
        own = positions[side]
        start = int(grid.start_of(chunk := int(grid.chunk_at(own[0]))))
        spans.append(Span(chunk, range(own.start - start, own.stop - start, own.step)))
    return spans


def rearranged(block: Any, labels: Sequence[Label], wanted: Sequence[Label]) -> NDArray[Any]:
    """Transposes a block. An axis that only one side has is of length one."""
    array: NDArray[Any] = np.asanyarray(block)
    axes = [labels.index(w) if w is not None and w in labels else None for w in wanted]
    kept = [axis for axis in axes if axis is not None]
    moved = array.transpose(kept + [axis for axis in range(array.ndim) if axis not in kept])
    return moved.reshape([1 if axis is None else array.shape[axis] for axis in axes])


class Frame(NamedTuple):
    """What a worker needs to move between the axes of x, the working order and the result."""

    axes: tuple[int, ...]
    """Those of x, with the ones that are looked up first."""
    labels: tuple[Label, ...]
    rank: int

    def read(self, chunk: Any, index: Any, **options: Any) -> Any:
        return _core.get(np.transpose(chunk, self.axes), index, **options)

    def written(self, chunk: Any, index: Any, value: Any, **options: Any) -> Any:
        result = _core.get(chunk, ...)
        _core.set(result.transpose(self.axes), index, value, **options)
        return result

    def to_result(self, block: Any) -> NDArray[Any]:
        return rearranged(block, self.labels, range(self.rank))

    def from_value(self, block: Any) -> NDArray[Any]:
        return rearranged(block, range(self.rank - np.ndim(block), self.rank), self.labels)


class Stripe(NamedTuple):
    """One chunk along each axis of x that is not looked up."""

    chunks: tuple[int, ...]
    slices: tuple[slice, ...]
    numbers: dict[Label, int]
    """Which chunk of the selection that is, along each of those axes."""


class Grid:
    """`table` and `windows` give the cuts of the result's axes that come from looking up `axes`."""

    def __init__(
        self,
        x: Any,
        selection: Selection,
        axes: Sequence[int],
        table: Mapping[Label, Cuts],
        windows: Sequence[int] = (),
    ) -> None:
        self.x, self.selection = x, selection
        walks = {axis: i for i, (axis, _) in enumerate(selection.walks)}
        self.others = {axis: walks.get(axis) for axis in range(x.ndim) if axis not in axes}
        labels = (*table, *windows, *self.others.values())
        self.frame = Frame((*axes, *self.others), labels, len(selection.shape))
        self.cuts = dict(table)
        self.cuts.update((i, Cuts((selection.shape[i],))) for i in windows)
        self._sides = [self._divide(axis, label) for axis, label in self.others.items()]

    def _positions(self, axis: int) -> range:
        """Those that are selected on an axis that is not looked up, and whose length is known."""
        start, label = self.selection.origin[axis], self.others[axis]
        if label is None:
            return range(start, start + 1)
        step = self.selection.walks[label][1] or 1
        return range(start, start + step * self.selection.shape[label], step)

    def _divide(self, axis: int, label: Label) -> list[tuple[int, slice]]:
        if shape_of(self.x)[axis] is None:
            self.cuts[label] = cuts_of(self.x, axis)
            return [(chunk, slice(None)) for chunk in range(self.x.numblocks[axis])]
        # An empty selection keeps one task, so that a bad position in a lookup is still found.
        spans = spans_of(self._positions(axis), self.x.chunks[axis]) or [Span(0, range(0))]
        if label is not None:
            self.cuts[label] = Cuts(tuple(len(span.positions) for span in spans))
        return [(span.chunk, as_slice(span.positions)) for span in spans]

    def stripes(self) -> Iterator[Stripe]:
        for numbers in np.ndindex(*map(len, self._sides)):
            sides = [own[number] for own, number in zip(self._sides, numbers, strict=True)]
            chunks, slices = tuple(side[0] for side in sides), tuple(side[1] for side in sides)
            yield Stripe(chunks, slices, dict(zip(self.others.values(), numbers, strict=True)))

    def slices_in_x(self, stripe: Stripe) -> dict[int, slice]:
        """The stripe's slices by axis, counted from the start of x and not of its chunk."""
        slices = {}
        for axis, label in self.others.items():
            lengths, number = self.cuts.get(label, _UNIT).chunks, stripe.numbers[label]
            own = self._positions(axis)[sum(lengths[:number]) :][: lengths[number]]
            slices[axis] = as_slice(own or range(0))
        return slices

    def place_in_x(self, looked_up: Sequence[int], stripe: Stripe) -> tuple[int, ...]:
        pairs = zip(self.frame.axes, (*looked_up, *stripe.chunks), strict=True)
        return tuple(chunk for _, chunk in sorted(pairs))

    def place_in_result(self, numbers: Mapping[Label, int]) -> tuple[int, ...]:
        return tuple(numbers.get(label, 0) for label in range(self.frame.rank))

    def result(self, name: str, tasks: Any, inputs: Sequence[Any]) -> Any:
        chunks = tuple(self.cuts.get(label, _UNIT).chunks for label in range(self.frame.rank))
        return array_of(name, tasks, chunks, self.x.dtype, inputs)

    def changed(self, name: str, tasks: dict[Any, Any], inputs: Sequence[Any]) -> Any:
        """x, with those of its chunks that `tasks` has."""
        x = self.x
        kept = {(name, *place): (x.name, *place) for place in np.ndindex(x.numblocks)}
        return array_of(name, kept | tasks, x.chunks, x.dtype, [x, *inputs])

    def fit(self, value: Any) -> tuple[Any, Callable[[Mapping[Label, int]], Any]]:
        return fitted_to(value, self.cuts, self.frame.rank)


def fitted_to(
    value: Any, cuts: Mapping[Label, Cuts], rank: int
) -> tuple[Any, Callable[[Mapping[Label, int]], Any]]:
    """A value cut like the selection that it broadcasts to, and its key for a chunk of that."""
    labels = range(rank - value.ndim, rank)
    varies = [length != 1 for length in value.shape]
    for axis in itertools.compress(range(value.ndim), varies):
        value = fitted(value, axis, cuts.get(labels[axis], _UNIT))

    def key_for(numbers: Mapping[Label, int]) -> tuple[Any, ...]:
        pairs = zip(labels, varies, strict=True)
        return (value.name, *(numbers.get(label, 0) if own else 0 for label, own in pairs))

    return value, key_for
