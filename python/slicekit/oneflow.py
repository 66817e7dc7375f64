"""OneFlow's slicing rules. For its dynamic shapes, see `slicekit.Spec`'s `bounded`.

Example:
    >>> sk.oneflow.slice(np.arange(5), [(1, 4, 1)])
    array([1, 2, 3])
"""

from collections.abc import Sequence
from typing import Any

from slicekit._types import Array, engine

__all__ = ["slice", "slice_update"]


def slice(x: Array, slice_tup_list: Sequence[Sequence[Any]]) -> Array:
    """Take a range of each leading axis, as `oneflow.slice` does.

    Args:
        x: An array of any library, or a `Tensor`.
        slice_tup_list: (start, stop, step) for each leading axis, with None for a default. On an
            axis of length n, a start is in -n..n-1 and a stop in -n-1..n.

    Returns:
        A new array of x's library.

    Raises:
        ValueError: A bound is outside its range, a step is zero, or there are too many triples.

    Example:
        >>> sk.oneflow.slice(np.arange(5), [(None, None, -2)])
        array([4, 2, 0])
    """
    return engine.oneflow_slice(x, slice_tup_list)


def slice_update(x: Array, update: Array, slice_tup_list: Sequence[Sequence[Any]]) -> Array:
    """Replace a range of each leading axis, as `oneflow.slice_update` does.

    Args:
        x: An array of any library, or a `Tensor`.
        update: An array of the slice's exact shape, and of x's dtype.
        slice_tup_list: The ranges, as for `slice`.

    Returns:
        A changed copy of x.

    Raises:
        ValueError: `slice` would reject the ranges, or the update has another shape or dtype.

    Example:
        >>> sk.oneflow.slice_update(np.arange(5), np.array([8, 9]), [(1, 3, 1)])
        array([0, 8, 9, 3, 4])
    """
    return engine.oneflow_slice_update(x, update, slice_tup_list)
