"""Paddle's slicing rules. Its tensor arrays are `slicekit.TensorArray`."""

from collections.abc import Sequence

from slicekit._types import Array, Integers, engine

__all__ = ["getitem", "slice", "strided_slice"]


def slice(
    x: Array,
    axes: Sequence[int],
    starts: Integers,
    ends: Integers,
    decrease_axis: Sequence[int] = (),
) -> Array:
    """Bounds and axes both clamp. `decrease_axis` drops input axes whose result has length 1."""
    return engine.paddle_slice(x, axes, starts, ends, decrease_axis)


def strided_slice(
    x: Array, axes: Sequence[int], starts: Integers, ends: Integers, strides: Integers
) -> Array:
    """Python's rules on the listed axes."""
    return engine.paddle_strided_slice(x, axes, starts, ends, strides)


def getitem(x: Array, index: object) -> Array:
    """As `slicekit.get`, but a float index or bound is a ValueError."""
    return engine.paddle_getitem(x, index)
