"""TensorFlow's slicing rules.

Bounds are a list of integers, in which one-element arrays may stand too, or a 1-D integer array. In
these docstrings, n is the length of the axis.

Example:
    >>> sk.tf.slice(np.arange(5), [1], [3])
    array([1, 2, 3])
"""

from slicekit._types import Array, Integers, engine

__all__ = ["slice", "strided_slice"]


def slice(x: Array, begin: Integers, size: Integers) -> Array:
    """Take `size` elements from `begin` on each axis, as `tf.slice` does.

    Args:
        x: An array of any library, or a `Tensor`.
        begin: A start for each axis, in 0..n. It is not counted from the end, or clamped.
        size: A number of elements for each axis. -1 means the rest.

    Returns:
        A new array of x's library.

    Raises:
        ValueError: There is not an entry for each axis, or the slice does not fit.

    Example:
        >>> sk.tf.slice(np.arange(6).reshape(2, 3), [1, 1], [1, -1])
        array([[4, 5]])
    """
    return engine.tf_slice(x, begin, size)


def strided_slice(
    x: Array,
    begin: Integers,
    end: Integers,
    strides: Integers | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Array:
    """Slice by Python's rules, with the index spelt as for `tf.strided_slice`.

    Bit i of a mask refers to entry i of `begin`, not to axis i. Where several masks have that bit,
    the ellipsis wins, then the new axis, then the shrinking, and last the range.

    Args:
        x: An array of any library, or a `Tensor`.
        begin: The start of each entry.
        end: The stop of each entry.
        strides: The step of each entry. None means ones.
        begin_mask: The entries whose start is left out, as in `:stop`.
        end_mask: The entries whose stop is left out, as in `start:`.
        ellipsis_mask: The entry that is `...`.
        new_axis_mask: The entries that are None.
        shrink_axis_mask: The entries that are the integer in `begin`.

    Returns:
        A new array of x's library.

    Raises:
        ValueError: The lists differ in length, a stride is zero, there are two ellipses, or a
            shrunk entry is out of range or has a negative stride.

    Example:
        >>> x = np.arange(6).reshape(2, 3)
        >>> sk.tf.strided_slice(x, [1, 1], [2, 0], end_mask=0b10, shrink_axis_mask=0b01)  # x[1, 1:]
        array([4, 5])
    """
    masks = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return engine.tf_strided_slice(x, begin, end, strides, masks)
