"""The axes along which a call falls into independent parts, and so can be sharded."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from slicekit._frameworks.shared.arguments import is_mask
from slicekit._frameworks.shared.encoding import EncodedIndex

Labels = tuple[int | None, ...]
"""For each axis of an array, the selection's axis that it follows, or None if it stays whole."""


class Count(NamedTuple):
    """An index array that holds 0, 1, 2, ... for all of its axis, as `vmap` gives a batch.

    Each shard counts its own part of the axis, so such an array is a parameter and no operand.
    """

    axis: int
    """In the indexed array."""
    inner_rank: int
    """The index array has this many axes of length one after its long one."""

    def array(self, xp: Any, indexed_shape: Sequence[int]) -> Any:
        positions = xp.arange(indexed_shape[self.axis], dtype=np.int32)
        return positions.reshape(-1, *[1] * self.inner_rank)


class Lookup(NamedTuple):
    """An item of an index that has arrays."""

    item: Any
    axis: int
    """In the indexed array."""
    numbers: range
    """Those of its arrays, among all that the index has."""


def lookups_of(encoded: EncodedIndex, rank: int) -> Iterator[Lookup]:
    axes, numbers = encoded.resolve([None] * rank).first_axes, range(0)
    for token, axis, item in zip(encoded.tokens, axes, encoded.items, strict=True):
        numbers = range(numbers.stop, numbers.stop + token.count("?"))
        if numbers:
            yield Lookup(item, item.axis % rank if encoded.is_along else axis, numbers)


def counts_in(encoded: EncodedIndex, shape: Sequence[int]) -> tuple[Count | None, ...]:
    """For each of the index's arrays. No two counts run along one axis of the selection."""
    # The entries of a mask or of segments run along the last axis of the other arrays.
    taken = {1} if _has_unlisted_entries(encoded) else set()
    counts: list[Count | None] = [None] * len(encoded.arrays)
    # The arrays of an outer index do not broadcast, so none of them can number a batch.
    for item, axis, numbers in () if encoded.is_outer else lookups_of(encoded, len(shape)):
        if _counts_to(item, shape[axis]) and item.ndim not in taken:
            counts[numbers.start] = Count(axis, item.ndim - 1)
            taken.add(item.ndim)
    return tuple(counts)


class Axes:
    """The labels of a call's arrays. `counts` is what `counts_in` gave for the index."""

    def __init__(
        self,
        encoded: EncodedIndex,
        counts: Sequence[Count | None],
        shape: Sequence[int],
        is_read: bool,
    ) -> None:
        self._selection = selection = encoded.resolve(shape)
        taken = {
            axis
            for axis, token in zip(selection.first_axes, encoded.tokens, strict=True)
            if "+" in token
        }
        labels = {
            axis: label
            for label, (axis, step) in enumerate(selection.walks)
            if axis is not None
            and axis not in taken
            and (step, selection.shape[label]) == (1, shape[axis])
        }
        labels |= {c.axis: selection.table_end - 1 - c.inner_rank for c in counts if c is not None}
        self.indexed: Labels = tuple(labels.get(a) if n > 1 else None for a, n in enumerate(shape))
        self._free = set(self.indexed)
        # The entries of a write may share a target, and must then be applied in their order.
        if is_read and not _has_unlisted_entries(encoded):
            table = range(selection.table_begin, selection.table_end)
            # A shard of any other walk would not know where in the array it starts.
            self._free.update(label for label in table if selection.walks[label][0] is None)
        self._outer_axes = encoded.outer_axes(selection) if encoded.is_outer else {}

    def of_part(self, shape: Sequence[int]) -> Labels:
        """For a result of `get`, or a value."""
        return self._broadcast(shape, len(self._selection.shape))

    def of_index(self, number: int, array: Any) -> Labels:
        if is_mask(array):
            return (None,) * len(array.shape)
        last = self._outer_axes.get(number, self._selection.table_end - 1)
        return self._broadcast(array.shape, last + 1)

    def _broadcast(self, shape: Sequence[int], end: int) -> Labels:
        labelled = enumerate(shape, end - len(shape))
        return tuple(label if label in self._free and n > 1 else None for label, n in labelled)


def _has_unlisted_entries(encoded: EncodedIndex) -> bool:
    return any(map(is_mask, encoded.arrays)) or any(encoded.are_offsets)


def _counts_to(array: Any, length: int) -> bool:
    is_candidate = isinstance(array, np.ndarray) and array.shape[:1] == (array.size,) == (length,)
    if not is_candidate or is_mask(array) or not 1 < length < 2**31:
        return False
    return np.array_equal(array.ravel(), np.arange(length))
