"""The lookups of a lazy index, broadcast to one table and cut into blocks.

Every kind of lookup becomes an array of positions or a window on one axis of x. A worker that has
one block of each array then has an ordinary index, which the engine can check and split.
"""

import functools
import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.base import tokenize

from slicekit import _core
from slicekit._boxes import Lookup, Resolved
from slicekit._chunks import Entries, Piece, by_chunk
from slicekit._fallbacks.objects import is_dask_array
from slicekit._index import Along, Segments, Window, map_positions
from slicekit.dask import _positions
from slicekit.dask._cuts import INDEX_FAULT, Cuts, cuts_of, fitted, refined, shared_cuts
from slicekit.dask._graphs import shape_of, sides_of
from slicekit.dask._grid import Grid, Label, rearranged
from slicekit.dask._indices import CheckedIndex, is_array, is_mask, leaves_of

Block = tuple[int, ...]


class Operand(NamedTuple):
    """An array of the index, and the axis of the result that each of its own lies along."""

    array: Any
    labels: tuple[int, ...]


class Slot(NamedTuple):
    """It stands in a task for the block of the task's `number`th Dask array."""

    number: int
    labels: tuple[int, ...]


class BlockIndex(NamedTuple):
    """One block of the table, without the chunks of its Dask arrays."""

    lookups: dict[int, Any]
    labels: tuple[int, ...]
    lengths: tuple[int, ...]
    """The block's shape, with 1 for a length that only its arrays will tell."""

    def filled(self, arrays: Sequence[Any], whole: Any, mode: Any) -> tuple[dict[int, Any], Block]:
        """The lookup on each axis, with arrays that have the block's shape, and that shape.

        `whole` is the shape of x.
        """

        def fill(leaf: Any) -> Any:
            is_slot = isinstance(leaf, Slot)
            return _aligned(arrays[leaf.number], leaf.labels, self.labels) if is_slot else leaf

        def spread(leaf: Any) -> Any:
            return np.broadcast_to(leaf, shape, subok=True) if is_array(leaf) else leaf

        items = map_positions(fill, tuple(self.lookups.values()))
        given = filter(is_array, leaves_of(items))
        shape = np.broadcast_shapes(self.lengths, *(array.shape for array in given))
        if 0 in shape:
            # Some values are checked even in an empty table, to which they would not be spread.
            lookups = dict(zip(self.lookups, items, strict=True))
            _resolved(lookups | {len(whole): np.empty(shape, np.intp)}, (*whole, 1), mode)
        return dict(zip(self.lookups, map_positions(spread, items), strict=True)), shape


def _aligned(array: Any, labels: tuple[int, ...], wanted: tuple[int, ...]) -> Any:
    """An array with no axes gets none, because the engine checks it as it does an integer."""
    return rearranged(array, labels, wanted) if labels else np.asanyarray(array)


def _resolved(lookups: dict[int, Any], whole: Sequence[Any], mode: Any) -> Resolved:
    shape = [length if axis in lookups else 1 for axis, length in enumerate(whole)]
    return Resolved(shape, tuple(lookups.get(a, slice(None)) for a in range(len(shape))), mode)


def pieces_of(lookups: dict[int, Any], chunks: Sequence[Any], mode: Any) -> Iterator[Piece]:
    """`chunks` are those of every axis of x, so that an error names the right one."""
    resolved = _resolved(lookups, list(map(sum, chunks)), mode)
    if 0 in resolved.shape:
        return
    entries = Entries(resolved, resolved.lookups)
    found = dict(zip(entries.axes, entries.lookups, strict=True))
    count = math.prod(entries.table_shape)
    flat = [
        found.get(axis) or _repeated(resolved.ranges[axis], isinstance(item, Window), count)
        for axis, item in lookups.items()
    ]
    yield from by_chunk(flat, [chunks[axis] for axis in lookups], mode)


def _repeated(positions: range, is_window: bool, count: int) -> Lookup:
    """The engine makes a range of a lookup that has a single start."""
    starts = np.full(count, positions.start)
    if not is_window:
        return Lookup(starts)
    return Lookup(starts, len(positions), np.full(count, positions.step))


class Table:
    """What the client knows of the blocks: their arrays' keys, and the chunks they may reach."""

    def __init__(self, x: Any, index: CheckedIndex) -> None:
        self.mode, selection = index.mode, index.selection
        lookups = dict(sorted(_lookups_of(x, index), key=operator.itemgetter(0)))
        walks = {i: axis for i, (axis, _) in enumerate(selection.walks) if axis is not None}
        windows = [i for i, axis in walks.items() if isinstance(lookups.get(axis), Window)]
        self.window_sizes = tuple(selection.shape[i] for i in windows)
        enclosed = range(selection.table_begin, selection.table_end)
        self.labels = tuple(i for i in enclosed if i not in walks or walks[i] in lookups)
        operands = _operands_in(tuple(lookups.values()))
        self.cuts: dict[Label, Cuts] = {
            i: _cuts_for(
                i, selection.shape[i], operands, [x.chunks[walks[i]]] if i in walks else []
            )
            for i in self.labels
        }
        self.lookups = {axis: _with_operands(item, self._fitted) for axis, item in lookups.items()}
        arrays = [operand.array for operand in _operands_in(tuple(self.lookups.values()))]
        self.inputs = list(filter(is_dask_array, arrays))
        self.grid = Grid(x, selection, list(lookups), self.cuts, windows)
        self._sides = {label: sides_of(cuts.chunks) for label, cuts in self.cuts.items()}
        fields = [
            (item.starts, item.step, item.lengths) if isinstance(item, Window) else item
            for item in self.lookups.values()
        ]
        self.token = tokenize(x, list(lookups), fields, selection, self.mode)

    def _fitted(self, operand: Operand) -> Operand:
        array = operand.array
        for axis, label in enumerate(operand.labels):
            if is_dask_array(array) and operand.array.shape[axis] != 1:
                array = fitted(array, axis, self.cuts[label], INDEX_FAULT)
        return Operand(array, operand.labels)

    def blocks(self) -> Iterator[Block]:
        return np.ndindex(*(len(cuts.chunks) for cuts in self.cuts.values()))

    def numbers(self, block: Block) -> dict[Label, int]:
        return dict(zip(self.labels, block, strict=True))

    def index_at(self, block: Block) -> tuple[BlockIndex, list[Any]]:
        """The block's index, and the keys of the chunks that complete it."""
        numbers = self.numbers(block)
        keys: list[Any] = []

        def cut(operand: Operand) -> Any:
            array, labels = operand
            own = [None if n == 1 else i for n, i in zip(array.shape, labels, strict=True)]
            if is_dask_array(array):
                keys.append((array.name, *(numbers.get(i, 0) for i in own)))
                return Slot(len(keys) - 1, labels)
            box = [slice(None) if i is None else self._sides[i][numbers[i]] for i in own]
            return _aligned(np.array(array[(*box, ...)]), labels, self.labels)

        lookups = {axis: _with_operands(item, cut) for axis, item in self.lookups.items()}
        lengths = [
            cuts.chunks[numbers[i]] if cuts.lengths is None else 1 for i, cuts in self.cuts.items()
        ]
        return BlockIndex(lookups, self.labels, tuple(lengths)), keys

    def reach(self, index: BlockIndex) -> list[tuple[int, ...]]:
        """The chunks that a block may select from, along the axes that are looked up."""
        return list(itertools.product(*itertools.starmap(self._reach, index.lookups.items())))

    def _reach(self, axis: int, item: Any) -> Sequence[int]:
        chunks = self.grid.x.chunks
        if any(isinstance(leaf, Slot) for leaf in leaves_of((item,))):
            return range(len(chunks[axis]))
        try:
            return [piece.chunk[0] for piece in pieces_of({axis: item}, chunks, self.mode)] or [0]
        except IndexError:
            if not self._may_vanish(item):
                raise
            return [0]  # The worker raises it, unless the table is empty.

    def _may_vanish(self, item: Any) -> bool:
        """True if the item may be broadcast to an axis of the table that has no entries."""
        shapes = [leaf.shape for leaf in leaves_of((item,)) if is_array(leaf) and leaf.ndim]
        return any(
            (cuts.lengths is not None or not sum(cuts.chunks)) and all(s[i] == 1 for s in shapes)
            for i, cuts in enumerate(self.cuts.values())
        )


def _with_operands(item: Any, convert: Any) -> Any:
    def converted(leaf: Any) -> Any:
        return convert(leaf) if isinstance(leaf, Operand) else leaf

    return map_positions(converted, (item,))[0]  # An operand is a tuple, but is one item.


def _operands_in(items: tuple[Any, ...]) -> list[Operand]:
    return [leaf for leaf in leaves_of(items) if isinstance(leaf, Operand)]


def _cuts_for(label: int, length: int | None, operands: list[Operand], given: list[Any]) -> Cuts:
    """Along one axis of the table. They keep every edge of `given` and of the Dask arrays."""
    sides = [(array, labels.index(label)) for array, labels in operands if label in labels]
    own = [
        cuts_of(array, axis)
        for array, axis in sides
        if is_dask_array(array) and array.shape[axis] != 1
    ]
    if length is None:
        return shared_cuts(own)
    known = [cuts.chunks for cuts in own if cuts.lengths is None]
    cropped = [np.diff(np.minimum(np.cumsum([0, *chunks]), length)).tolist() for chunks in given]
    return Cuts(refined([(length,), *known, *cropped]))


def _lookups_of(x: Any, index: CheckedIndex) -> Iterator[tuple[int, Any]]:
    """Each axis of x that is looked up, with an `Operand` or a window of them."""
    for axis, item in index.lookups:
        if isinstance(item, Along):
            yield from _lookups_along(item, index.selection.shape, x)
            continue
        end = _place_in_outer(index, axis) + 1 if index.is_outer else index.selection.table_end
        label = functools.partial(_labelled, end)
        if is_mask(item):
            axes = range(axis, axis + item.ndim)
            yield from zip(axes, map(label, _positions.of_mask(item, x, axes)), strict=True)
        elif isinstance(item, Segments):
            yield axis, label(_positions.of_segments(item))
        else:
            yield axis, map_positions(label, _with_checks(item, axis))


def _with_checks(item: Any, axis: int) -> Any:
    """A step or length of an unknown shape may be broadcast to no entries, and so never be seen."""

    def checked(field: str) -> Any:
        values = getattr(item, field)
        if not is_dask_array(values) or None not in shape_of(values):
            return values
        return values.map_blocks(_checked_field, axis, item.size, field, meta=values._meta)

    if not isinstance(item, Window):
        return item
    return Window(item.starts, item.size, step=checked("step"), lengths=checked("lengths"))


def _checked_field(values: Any, axis: int, size: int, field: str) -> Any:
    _core.shape((None,) * (axis + 1), (..., Window(0, size, **{field: values})))
    return values


def _labelled(end: int, leaf: Any) -> Any:
    return Operand(leaf, tuple(range(end - leaf.ndim, end))) if is_array(leaf) else leaf


def _place_in_outer(index: CheckedIndex, axis: int) -> int:
    """The result's axes are those of x in order, less the ones that are dropped, with new ones."""
    before = [
        item for first, item in index.items if first < axis or (first == axis and item is None)
    ]
    dropped = sum(hasattr(item, "__index__") and not getattr(item, "ndim", 0) for item in before)
    return axis - dropped + sum(item is None for item in before)


def _lookups_along(item: Along, selected: Any, x: Any) -> Iterator[tuple[int, Operand]]:
    """Another axis is looked up too if the indices vary along it."""
    for axis, length in enumerate(shape_of(item.indices)):
        if axis == operator.index(item.axis) % x.ndim:
            yield axis, Operand(item.indices, tuple(range(x.ndim)))
        elif length != 1 and selected[axis] is None and (item.crop or x.shape[axis] != 1):
            raise ValueError(
                f"the length of axis {axis} of the indices is not known; call their "
                "compute_chunk_sizes() first"
            )
        elif length != 1:
            count = 1 if x.shape[axis] == 1 and not item.crop else selected[axis]
            yield axis, Operand(np.arange(count), (axis,))
