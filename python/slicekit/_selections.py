"""What the engine makes of an index, for code that must know where a result's axes come from."""

from typing import Any, NamedTuple

from slicekit import _core


class Selection(NamedTuple):
    """An index as the engine has resolved it against a shape."""

    shape: tuple[Any, ...]
    walks: tuple[tuple[int | None, int], ...]
    """For each axis of the result, the array's axis that it steps along, and the step."""
    origin: tuple[int, ...]
    table_begin: int
    table_end: int
    """The result's axes between these two have the shape of the index's arrays. For `along` and
    `outer`, some of them have walks too."""
    is_strided: bool
    has_lone_mask: bool
    may_repeat: bool
    has_arrays: bool
    """NumPy then casts one of its scalars as it does an array, and does not check that it fits."""
    reads_fill: bool
    """The mode or a window's lengths may leave elements out."""
    first_axes: tuple[int, ...]
    """For each item of the index, the first axis of the array that it applies to."""

    def ranges(self) -> list[range]:
        """The positions on each axis of the array, before its index arrays add to them."""
        ranges = [range(start, start + 1) for start in self.origin]
        for (axis, step), length in zip(self.walks, self.shape, strict=True):
            if axis is not None:
                ranges[axis] = range(self.origin[axis], self.origin[axis] + step * length, step)
        return ranges


def select(shape: object, index: object, mode: object, value_shape: object = None) -> Selection:
    """Raises what `get` would, or `set` with a value of that shape. Lengths may be None."""
    return Selection(*_core._resolve(shape, index, mode, value_shape))
