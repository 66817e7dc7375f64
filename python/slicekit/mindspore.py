"""MindSpore's slicing rules.

Example:
    >>> sk.mindspore.getitem(np.arange(5), sk.s[1:3])
    array([1, 2])
"""

from slicekit._types import Array, engine

__all__ = ["getitem", "mask_assign"]


def getitem(x: Array, index: object) -> Array:
    """Index as MindSpore's `x[index]` does, without index arrays.

    Args:
        x: An array of any library, or a `Tensor`.
        index: Integers, slices of any step, `...` and None.

    Returns:
        A new array of x's library.

    Raises:
        ValueError: An integer is out of range, or the index holds anything else.

    Example:
        >>> sk.mindspore.getitem(np.arange(6).reshape(2, 3), sk.s[-1, ::-1])
        array([5, 4, 3])
    """
    return engine.mindspore_getitem(x, index)


def mask_assign(x: Array, mask: Array, value: object) -> Array:
    """Put one value wherever a mask is true, as MindSpore's `x[mask] = value` does.

    Args:
        x: An array of any library, or a `Tensor`.
        mask: Bools, of exactly x's shape.
        value: A number, or an array with one element. It is cast to x's type.

    Returns:
        A changed copy of x.

    Raises:
        ValueError: The mask has another shape or type, or the value has not exactly one element.

    Example:
        >>> x = np.arange(4)
        >>> sk.mindspore.mask_assign(x, x > 1, 9)
        array([0, 1, 9, 9])
    """
    return engine.mindspore_mask_assign(x, mask, value)
