"""Slices and masked fills in the terms of a framework's own operations."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from slicekit._frameworks.shared.arguments import is_mask
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.shared.gradients import with_rank
from slicekit._selections import Selection

_SMALL_BYTES = 256 * 1024
"""Below this, a call out of compiled code costs more than a better kernel saves."""


class Box(NamedTuple):
    """The selected elements, in rising order along every axis of the array."""

    slices: tuple[slice, ...]
    shape: tuple[int, ...]
    flips: tuple[int, ...]
    selected: tuple[int, ...]
    """The shape of the same elements in the result."""

    def arranged(self, xp: Any, value: Any) -> Any:
        """A value for the selection, as one for the box."""
        stretched = xp.broadcast_to(with_rank(value, len(self.selected)), self.selected)
        return xp.flip(stretched.reshape(self.shape), self.flips)


def is_small(shape: Sequence[int], element_bytes: int) -> bool:
    return math.prod(shape) * element_bytes < _SMALL_BYTES


def box_of(encoded: EncodedIndex, shape: Sequence[Any], selection: Selection) -> Box | None:
    """None unless the selection is a static slice that has elements."""
    is_static = all(type(number) is int for number in (*shape, *encoded.integers))
    if not (selection.is_strided and is_static) or 0 in selection.shape:
        return None
    ranges = selection.ranges()
    return Box(
        tuple(slice(min(r[0], r[-1]), max(r[0], r[-1]) + 1, abs(r.step)) for r in ranges),
        tuple(map(len, ranges)),
        tuple(axis for axis, positions in enumerate(ranges) if positions.step < 0),
        selection.shape,
    )


def filling_mask(encoded: EncodedIndex, x: Any, value: Any, reduce: str | None) -> Any:
    """The condition for `where`, if the write is one value through a mask on the first axes."""
    if reduce is not None or encoded.pattern != "?" or value.ndim or not is_mask(encoded.arrays[0]):
        return None
    mask = encoded.arrays[0]
    if tuple(mask.shape) != tuple(x.shape[: mask.ndim]):
        return None
    return mask.reshape((*mask.shape, *[1] * (x.ndim - mask.ndim)))
