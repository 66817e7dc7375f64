"""TensorFlow's slicing rules."""

from slicekit._types import Array, Integers, engine

__all__ = ["slice", "strided_slice"]


def slice(x: Array, begin: Integers, size: Integers) -> Array:
    """`size` elements from `begin` on each axis; -1 means the rest. Nothing wraps or clamps."""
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
    """Bit i of a mask refers to entry i. Ellipsis beats new axis, then shrink, then the ranges."""
    masks = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return engine.tf_strided_slice(x, begin, end, strides, masks)
