"""An index in a form that can be cut, for results that are made a box at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slicekit import _core
from slicekit._index import Window
from slicekit._selections import select


class Starts(NamedTuple):
    starts: NDArray[np.int64]
    """With as many axes as the table, and the mode's rules applied."""
    size: int | None
    """None unless it is a window."""


class BoxRead(NamedTuple):
    """What reads one box of a result. It holds only that box's share of the index's arrays."""

    index: tuple[Any, ...]  # type: ignore[assignment]
    mode: Any
    shape: tuple[int, ...]
    table: range
    """Where the table's axes belong among the axes that `index` gives."""

    def read(self, x: Any, fill: Any = 0) -> NDArray[Any]:
        result: NDArray[Any] = _core.get(x, self.index, mode=self.mode, fill=fill)
        if self.table and any(not isinstance(item, slice) for item in self.index):
            first = select(x.shape, self.index, self.mode).table_begin
            result = np.moveaxis(result, range(first, first + len(self.table)), self.table)
        return result.reshape(self.shape)


class Resolved:
    """An index that the engine has checked, as a range or a lookup for each axis of the array."""

    def __init__(
        self, shape: Sequence[int], index: object, mode: Any, value_shape: Any = None
    ) -> None:
        selection = select(shape, index, mode, value_shape)
        self.mode = mode
        self.shape: tuple[int, ...] = selection.shape
        self.table = range(selection.table_begin, selection.table_end)
        self.result_axes = {a: i for i, (a, _) in enumerate(selection.walks) if a is not None}
        """For each axis of the array that a slice or a window steps along, the result's."""
        self.ranges = dict(enumerate(selection.ranges()))
        self.lookups: dict[int, Starts] = {}
        for axis, starts, is_window in _core._lookups(shape, index, mode):
            size = len(self.ranges[axis]) if is_window else None
            aligned = starts.reshape((1,) * (len(self.table) - starts.ndim) + starts.shape)
            self.lookups[axis] = Starts(aligned, size)
            del self.ranges[axis]

    def part(self, box: Sequence[slice]) -> BoxRead:
        """`box` has a slice with both bounds for each axis of the result, and is not empty."""
        axes = range(len(self.ranges) + len(self.lookups))
        # The part keeps an axis of length one where the whole has an integer.
        before = self._axes_before_table()
        return BoxRead(
            tuple(self._item(axis, box) for axis in axes),
            self.mode,
            tuple(side.stop - side.start for side in box),
            range(before, before + len(self.table)),
        )

    def _axes_before_table(self) -> int:
        last = max((a for a, i in self.result_axes.items() if i < self.table.start), default=-1)
        return sum(axis in self.ranges or axis in self.result_axes for axis in range(last + 1))

    def _item(self, axis: int, box: Sequence[slice]) -> Any:
        side = box[self.result_axes[axis]] if axis in self.result_axes else slice(0, 1)
        if axis in self.ranges:
            return as_slice(self.ranges[axis][side])
        starts, size = self.lookups[axis]
        sides = zip(starts.shape, self.table, strict=True)
        own = np.array(starts[tuple(box[i] if n > 1 else slice(None) for n, i in sides)])
        return own if size is None else Window(np.array(own + side.start), side.stop - side.start)


def as_slice(positions: range) -> slice:
    return slice(positions.start, positions.stop if positions.stop >= 0 else None, positions.step)
