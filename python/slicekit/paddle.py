"""Paddle's slicing rules. Its tensor arrays are `slicekit.TensorArray`.

Bounds are a list of integers, in which one-element arrays may stand too, or a 1-D integer array. In
these docstrings, n is the length of the axis.

Example:
    >>> sk.paddle.slice(np.arange(5), [0], [-2], [100])
    array([3, 4])
"""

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
    """Take a range of each listed axis by Python's rules, as `paddle.slice` does.

    Args:
        x: An array of any library, or a `Tensor`.
        axes: The axes to slice. One that is out of range is clamped to the first or the last.
        starts: A start for each of `axes`.
        ends: A stop for each of `axes`.
        decrease_axis: Axes of x to drop from the result, in which each must have length 1.

    Returns:
        A new array of x's library.

    Raises:
        ValueError: `axes` is empty or names an axis twice, the lists differ in length, or an axis
            to drop has another length than 1.

    Example:
        >>> sk.paddle.slice(np.arange(6).reshape(2, 3), [1], [2], [3], decrease_axis=[1])
        array([2, 5])
    """
    return engine.paddle_slice(x, axes, starts, ends, decrease_axis)


def strided_slice(
    x: Array, axes: Sequence[int], starts: Integers, ends: Integers, strides: Integers
) -> Array:
    """Take a range with a step from each listed axis, as `paddle.strided_slice` does.

    Args:
        x: An array of any library, or a `Tensor`.
        axes: The axes to slice, by Python's rules.
        starts: A start for each of `axes`.
        ends: A stop for each of `axes`.
        strides: A step for each of `axes`.

    Returns:
        A new array of x's library.

    Raises:
        ValueError: An axis is out of range or named twice, the lists differ in length, or a step is
            zero.

    Example:
        >>> sk.paddle.strided_slice(np.arange(6), [0], [5], [0], [-2])
        array([5, 3, 1])
    """
    return engine.paddle_strided_slice(x, axes, starts, ends, strides)


def getitem(x: Array, index: object) -> Array:
    """Index as Paddle's `x[index]` does. This is `slicekit.get` with Paddle's errors.

    Args:
        x: An array of any library, or a `Tensor`.
        index: Any index that `slicekit.get` takes.

    Returns:
        A new array of x's library.

    Raises:
        ValueError: The index or a bound holds floats, or a position is out of range.

    Example:
        >>> sk.paddle.getitem(np.arange(5), [4, 0])
        array([4, 0])
    """
    return engine.paddle_getitem(x, index)
