"""An index in a form that can be cut, for results that are made a box at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slicekit import _core
from slicekit._index import Window
from slicekit._selections import select


class Lookup(NamedTuple):
    """An index array or a window. Its arrays have as many axes as the table, and broadcast to it.

    The first `counts` elements of a window are at `starts + k * steps`. The mode has already
    refused or shifted the window, but has yet to fold or drop those positions.
    """

    starts: NDArray[np.int64]
    size: int | None = None
    """None unless it is a window."""
    steps: NDArray[np.int64] | None = None
    """None if they are all one."""
    counts: NDArray[np.int64] | None = None
    """None if they are all `size`."""

    def cut(self, entries: Sequence[slice], side: slice) -> "Lookup":
        """For a box of the table, and for the elements `side` of each window."""

        def cut(array: NDArray[np.int64]) -> NDArray[np.int64]:
            sides = zip(array.shape, entries, strict=True)
            return np.array(array[tuple(own if n > 1 else slice(None) for n, own in sides)])

        if self.size is None:
            return Lookup(cut(self.starts))
        starts, size = cut(self.starts), side.stop - side.start
        steps = None if self.steps is None else cut(self.steps)
        counts = None if self.counts is None else np.clip(cut(self.counts) - side.start, 0, size)
        # This can overflow only beyond a window's count, where the start means nothing.
        starts += np.multiply(1 if steps is None else steps, side.start)
        return Lookup(starts, size, steps, counts)

    def taken(self, entries: Any) -> "Lookup":
        """For some entries of a flat table. A window becomes as short as they allow."""
        steps = None if self.steps is None else self.steps[entries]
        counts = None if self.counts is None else self.counts[entries]
        size = self.size if counts is None else int(counts.max(initial=1))
        return Lookup(self.starts[entries], size, steps, counts)

    def moved(self, distance: Any) -> "Lookup":
        return Lookup(self.starts + distance, *self[1:])

    def item(self) -> Any:
        """What stands for it in an index."""
        if self.size is None:
            return self.starts
        step = 1 if self.steps is None else self.steps
        return Window(self.starts, self.size, step=step, lengths=self.counts)


class BoxRead(NamedTuple):
    """What reads one box of a result. It holds only that box's share of the index's arrays."""

    index: tuple[Any, ...]  # type: ignore[assignment]
    mode: Any
    shape: tuple[int, ...]
    table: tuple[int, ...]
    """The axes of the box that the index's arrays give."""
    walked: tuple[int, ...]
    """The axis of the box that each slice or window gives, or -1 if it stands for an integer."""

    def read(self, x: Any, fill: Any = 0) -> NDArray[Any]:
        result: NDArray[Any] = _core.get(x, self.index, mode=self.mode, fill=fill)
        if self.table:
            first = select(x.shape, self.index, self.mode).table_begin
            places = [*self.walked[:first], *self.table, *self.walked[first:]]
            result = result.transpose(np.argsort(places))
        return result.reshape(self.shape)


class Resolved:
    """An index that the engine has checked, as a range or a lookup for each axis of the array."""

    def __init__(
        self, shape: Sequence[int], index: object, mode: Any, value_shape: Any = None
    ) -> None:
        selection = select(shape, index, mode, value_shape)
        self.mode, self.reads_fill = mode, selection.reads_fill
        self.shape: tuple[int, ...] = selection.shape
        self.result_axes = {a: i for i, (a, _) in enumerate(selection.walks) if a is not None}
        """For each axis of the array that a slice or a window steps along, the result's."""
        self.ranges = dict(enumerate(selection.ranges()))
        self.lookups: dict[int, Lookup] = {}
        self.table: tuple[int, ...] = ()
        """The axes of the result along which the lookups vary. They need not be adjacent."""
        if 0 not in self.shape and (found := _core._lookups(shape, index, mode)):
            self._add_lookups(found, range(selection.table_begin, selection.table_end))

    def _add_lookups(self, found: Sequence[tuple[int, Any, bool]], enclosed: range) -> None:
        # The arrays are aligned at their last axis, and any extra ones have length one.
        lengths = [dict(zip(enclosed[::-1], s.shape[-2::-1], strict=False)) for _, s, _ in found]
        varied = {i for own in lengths for i, length in own.items() if length > 1}
        walks = {i: axis for axis, i in self.result_axes.items() if i in enclosed}
        self.table = tuple(i for i in enclosed if i in varied or i not in walks)
        for (axis, stretches, is_window), own in zip(found, lengths, strict=True):
            # The engine lists only once an entry that all the arrays repeat by a stride of zero.
            wanted = [own.get(i, 1) if i in varied else self.shape[i] for i in self.table]
            aligned = stretches.reshape([*(own.get(i, 1) for i in self.table), 3])
            size = len(self.ranges.pop(axis))
            self.lookups[axis] = _lookup_of(aligned, wanted, size if is_window else None)
        # `along` steps through the array and its indices together, which takes another lookup.
        for i in varied & walks.keys():
            del self.result_axes[walks[i]]
            walked = self.ranges.pop(walks[i])
            positions = np.arange(walked.start, walked.stop, walked.step)
            self.lookups[walks[i]] = Lookup(
                positions.reshape([-1 if j == i else 1 for j in self.table])
            )

    def spanned_by(self, axis: int) -> set[int]:
        """The axes of the result along which the lookup on an axis of the array varies."""
        lengths = zip(self.table, self.lookups[axis].starts.shape, strict=True)
        own = {self.result_axes[axis]} if axis in self.result_axes else set()
        return own | {i for i, length in lengths if length > 1}

    def part(self, box: Sequence[slice]) -> BoxRead:
        """`box` has a slice with both bounds for each axis of the result, and is not empty."""
        axes = range(len(self.ranges) + len(self.lookups))
        # The part keeps an axis of length one where the whole has an integer.
        walking = [axis for axis in axes if axis in self.ranges or axis in self.result_axes]
        return BoxRead(
            tuple(self._item(axis, box) for axis in axes),
            self.mode,
            tuple(side.stop - side.start for side in box),
            self.table,
            tuple(self.result_axes.get(axis, -1) for axis in walking),
        )

    def _item(self, axis: int, box: Sequence[slice]) -> Any:
        side = box[self.result_axes[axis]] if axis in self.result_axes else slice(0, 1)
        if axis in self.ranges:
            return as_slice(self.ranges[axis][side])
        return self.lookups[axis].cut([box[i] for i in self.table], side).item()


def _lookup_of(stretches: NDArray[np.int64], shape: Sequence[int], size: int | None) -> Lookup:
    """From the engine's first position, step and count of each entry."""
    starts, steps, counts = (stretches[..., field] for field in range(3))
    return Lookup(
        np.broadcast_to(starts.copy(), shape),
        size,
        None if size is None or np.all(steps == 1) else steps.copy(),
        None if size is None or np.all(counts == size) else counts.copy(),
    )


def as_slice(positions: range) -> slice:
    return slice(positions.start, positions.stop if positions.stop >= 0 else None, positions.step)


def as_fill(fill: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The element that `get` would read for `fill`. A bad one is then refused before any work."""
    element: NDArray[Any] = _core.get(np.empty(0, dtype), np.array(0), mode="drop", fill=fill)
    return element
