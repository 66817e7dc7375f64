"""OneFlow's slicing rules. For its dynamic shapes, see `slicekit.Spec`'s `bounded`."""

from collections.abc import Sequence
from typing import Any

from slicekit._types import Array, engine

__all__ = ["slice", "slice_update"]


def slice(x: Array, slice_tup_list: Sequence[Sequence[Any]]) -> Array:
    """(start, stop, step) for each leading axis. A start is in -n..n-1 and a stop in -n-1..n."""
    return engine.oneflow_slice(x, slice_tup_list)


def slice_update(x: Array, update: Array, slice_tup_list: Sequence[Sequence[Any]]) -> Array:
    """A copy of x with `update`, of the slice's exact shape and dtype, in the slice."""
    return engine.oneflow_slice_update(x, update, slice_tup_list)
