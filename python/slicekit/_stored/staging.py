"""One step of a read: its boxes go into a buffer, from which the engine picks the elements."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicekit import _core
from slicekit._boxes import Lookup
from slicekit._chunks import PIECE_MODE
from slicekit._index import Window
from slicekit._parts import Part
from slicekit._stored.factors import Batch, Boxes, Factor, Integers

ReadBoxes = Callable[[Boxes, NDArray[Any], Integers], None]
"""Puts box i into `buffer[i]`, from the position `offsets[i]` on."""


def staged(x: Any, read: ReadBoxes, factors: Sequence[Factor], batches: Sequence[Batch]) -> Any:
    """The elements, with an axis for each factor's entries, then windows, and then slices."""
    axes = [axis for factor in factors for axis in factor.axes]
    order = sorted(range(len(axes)), key=axes.__getitem__)
    offsets = [_offsets(x.shape, f, b.boxes) for f, b in zip(factors, batches, strict=True)]
    steps = [step for batch in batches for step in batch.boxes.steps]
    boxes = Boxes(
        _product([batch.boxes.starts for batch in batches])[:, order],
        _product([batch.boxes.counts for batch in batches])[:, order],
        tuple(steps[i] for i in order),
    )
    extents = boxes.counts.max(0).tolist()
    # HDF5 may leave alone what stands for a chunk that was never written.
    buffer = np.zeros((len(boxes.starts), *extents), x.dtype)
    read(boxes, buffer, _product(offsets)[:, order])

    tables = [batch for batch in batches if not isinstance(batch.items[0], range)]
    buffer = buffer.reshape([len(batch.boxes.starts) for batch in tables] + extents)
    buffer = buffer.transpose(*range(len(tables)), *(len(tables) + axis for axis in axes))
    owners, items = [], []
    for number, (batch, own) in enumerate(zip(batches, offsets, strict=True)):
        later = len(tables) - number - 1
        owners += [] if batch.owners is None else [spread(Lookup(batch.owners), later)]
        items += _items_in_buffer(batch, own, later)
    if any(isinstance(item, Window) for item in items):
        # A part would take windows that may be cut an element at a time.
        return _core.get(buffer, (*owners, *items), mode=PIECE_MODE)
    return Part(buffer, (*owners, *items), mode=PIECE_MODE)


def spread(item: Any, later: int) -> Any:
    """A flat lookup as an item of an index, whose table has `later` more axes after its own."""
    if not isinstance(item, Lookup):
        return item
    if later:
        shape = (-1,) + (1,) * later
        item = Lookup._make(f.reshape(shape) if isinstance(f, np.ndarray) else f for f in item)
    return item.item()


def _offsets(shape: Sequence[int], factor: Factor, boxes: Boxes) -> Integers:
    """A box at the end of an axis goes to the buffer's end, where `PIECE_MODE` will look for it."""
    is_last = boxes.starts + boxes.counts == [shape[axis] for axis in factor.axes]
    offsets: Integers = is_last * (boxes.counts.max(0) - boxes.counts)
    return offsets


def _product(tables: Sequence[Integers]) -> Integers:
    """Every choice of one row from each table, side by side."""
    rows = tables[0]
    for table in tables[1:]:
        joined = np.empty((len(rows), len(table), rows.shape[1] + table.shape[1]), np.int64)
        joined[..., : rows.shape[1]], joined[..., rows.shape[1] :] = rows[:, None], table
        rows = joined.reshape(-1, joined.shape[2])
    return rows


def _items_in_buffer(batch: Batch, offsets: Integers, later: int) -> list[Any]:
    if isinstance(batch.items[0], range):
        return [slice(None, None, 1 if batch.items[0].step > 0 else -1)]
    if batch.owners is None:
        return [_stacked(batch.items[0], offsets, batch.boxes.counts)]
    shifts = (offsets - batch.boxes.starts).T
    pairs = zip(batch.items, shifts, strict=True)
    return [spread(lookup.moved(shift[batch.owners]), later) for lookup, shift in pairs]


def _stacked(masks: Sequence[NDArray[Any]], offsets: Integers, counts: Integers) -> NDArray[Any]:
    stack = np.zeros((len(masks), *counts.max(0)), bool)
    for own, mask, corner in zip(stack, masks, offsets.tolist(), strict=True):
        own[tuple(slice(at, at + n) for at, n in zip(corner, mask.shape, strict=True))] = mask
    return stack
