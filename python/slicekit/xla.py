"""XLA's slicing rules.

Bounds are a list of integers, in which one-element arrays may stand too, or a 1-D integer array. In
these docstrings, n is the length of the axis.

Example:
    >>> sk.xla.slice(np.arange(5), [1], [4])
    array([1, 2, 3])
"""

from slicekit._types import Array, Integers, engine

__all__ = ["dynamic_slice", "dynamic_update_slice", "slice"]


def slice(x: Array, starts: Integers, limits: Integers, strides: Integers | None = None) -> Array:
    """Take a range of each axis, as XLA's Slice does.

    Args:
        x: An array of any library, or a `Tensor`.
        starts: A start for each axis, in 0..n.
        limits: A stop for each axis, in start..n.
        strides: A positive step for each axis. None means ones.

    Returns:
        A new array of x's library.

    Raises:
        ValueError: There is not an entry for each axis, or one is outside its range.

    Example:
        >>> sk.xla.slice(np.arange(6), [1], [6], [2])
        array([1, 3, 5])
    """
    return engine.xla_slice(x, starts, limits, strides)


def dynamic_slice(x: Array, starts: Integers, sizes: Integers) -> Array:
    """Take a block of a fixed size, moving it inside x if need be, as XLA's DynamicSlice does.

    Args:
        x: An array of any library, or a `Tensor`.
        starts: A start for each axis. It is clamped to 0..n-size, so a negative one becomes 0.
        sizes: A number of elements for each axis, in 0..n.

    Returns:
        A new array of x's library.

    Raises:
        ValueError: There is not an entry for each axis, or a size is outside its range.

    Example:
        >>> sk.xla.dynamic_slice(np.arange(5), [4], [3])
        array([2, 3, 4])
    """
    return engine.xla_dynamic_slice(x, starts, sizes)


def dynamic_update_slice(x: Array, update: Array, starts: Integers) -> Array:
    """Replace a block, moving it inside x if need be, as XLA's DynamicUpdateSlice does.

    Args:
        x: An array of any library, or a `Tensor`.
        update: The block. It has x's rank and dtype, and is no longer on any axis.
        starts: A start for each axis, which is clamped as in `dynamic_slice`.

    Returns:
        A changed copy of x.

    Raises:
        ValueError: The update does not fit x, or there is not a start for each axis.

    Example:
        >>> sk.xla.dynamic_update_slice(np.arange(5), np.array([8, 9]), [4])
        array([0, 1, 2, 8, 9])
    """
    return engine.xla_dynamic_update_slice(x, update, starts)
