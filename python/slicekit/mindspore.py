"""MindSpore's slicing rules."""

from slicekit._types import Array, engine

__all__ = ["getitem", "mask_assign"]


def getitem(x: Array, index: object) -> Array:
    """Integers and slices of any step. An integer outside -n..n-1 is a ValueError."""
    return engine.mindspore_getitem(x, index)


def mask_assign(x: Array, mask: Array, value: object) -> Array:
    """A copy of x with one value wherever the mask, of exactly x's shape, is true."""
    return engine.mindspore_mask_assign(x, mask, value)
