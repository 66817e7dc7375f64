"""A file that holds nothing but elements, in C order, whose type and shape the user knows."""

import math
import operator
from typing import Any

import numpy as np

from slicekit._fallbacks.ndarrays import dtype_named
from slicekit._files import signatures
from slicekit._files.arrays import LazyArray
from slicekit._files.handles import Handle
from slicekit._files.layouts import Layout


def layout_for(dtype: Any, shape: Any, offset: Any) -> Layout:
    """Check the arguments of `open`. The result's shape may still have a -1."""
    element, start = _element_type(dtype), _integer(offset, "the offset must be an integer")
    if start < 0:
        raise ValueError(f"the offset counts bytes from the file's start, but is {start}")
    # As in NumPy, a type that is itself an array adds its axes to the shape.
    return Layout(element.base, _lengths(shape) + element.shape, start)


def read_array(handle: Handle, wanted: Layout) -> LazyArray:
    """The array must end where the file does, or a wrong type or shape would go unnoticed."""
    size = handle.version().stamp.size
    if wanted.offset > size:
        raise ValueError(f"the offset is {wanted.offset}, but it has only {size} bytes")
    layout = _completed(wanted, size - wanted.offset)
    fits = layout.offset + layout.nbytes == size
    if wanted.offset == 0 and not (fits and layout.shape == wanted.shape):
        _refuse_other_formats(handle, size)
    if not fits:
        raise ValueError(_misfit(wanted, size))
    return LazyArray(handle, None, layout, is_raw=True)


def _element_type(dtype: Any) -> np.dtype[Any]:
    try:
        element = dtype_named(dtype)
    except (TypeError, SyntaxError):
        raise TypeError(
            f"{dtype!r} is not a dtype; those are written as uint16, float32, bfloat16, "
            "float8_e4m3fn or >i4"
        ) from None
    if element.hasobject:
        raise ValueError(f"a raw file cannot hold {element}, whose elements are Python objects")
    if element.itemsize == 0:
        raise ValueError(f"the elements of {element} have no size; give one, as in S16")
    return element


def _integer(number: Any, rule: str) -> int:
    try:
        return operator.index(number)
    except TypeError:
        raise TypeError(f"{rule}, not {number!r}") from None


def _lengths(shape: Any) -> tuple[int, ...]:
    if shape is None:
        return (-1,)
    is_listed = np.iterable(shape) and not isinstance(shape, str | bytes)
    rule = "a shape is made of integers"
    lengths = tuple(_integer(length, rule) for length in (shape if is_listed else [shape]))
    if [length for length in lengths if length < 0] not in ([], [-1]):
        raise ValueError(f"a shape may have one -1 and no other negative length, but is {lengths}")
    if -1 in lengths and 0 in lengths:
        raise ValueError(f"the -1 in the shape {lengths} could be any length")
    return lengths


def _completed(wanted: Layout, size: int) -> Layout:
    """A -1 becomes the most that fits into `size` bytes."""
    shape = tuple(size // _bytes_per_step(wanted) if n == -1 else n for n in wanted.shape)
    return wanted._replace(shape=shape)


def _bytes_per_step(wanted: Layout) -> int:
    """The array's size if its -1, where it has one, stands for 1."""
    return abs(math.prod(wanted.shape)) * wanted.dtype.itemsize


def _refuse_other_formats(handle: Handle, size: int) -> None:
    if description := signatures.describe_certain(handle.start, handle.path):
        raise ValueError(
            f"{description}. To read all {size} bytes as raw, give their exact shape, with no -1"
        )


def _misfit(wanted: Layout, size: int) -> str:
    left, step = size - wanted.offset, _bytes_per_step(wanted)
    held = f"it has {left} bytes" + (
        f" after the offset of {wanted.offset}, {size} in all" if wanted.offset else ""
    )
    needed = f"{held}, but shape {wanted.shape} of {wanted.dtype} takes"
    if -1 in wanted.shape:
        return f"{needed} a multiple of {step}, which leaves {left % step} over"
    advice = "; to read only its start, put -1 for the first length and slice" * (step < left)
    return f"{needed} {step}{advice}"
