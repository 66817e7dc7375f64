"""Reductions in the types whose arithmetic only NumPy knows, such as dates and long doubles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicekit import _core

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def write(
    x: NDArray[Any], index: object, value: Any, *, reduce: str, mode: Any = "raise", **_: object
) -> None:
    if not x.flags.writeable:
        raise ValueError("assignment destination is read-only")
    # The engine finds the elements and moves them, and NumPy combines them on the side.
    positions = _flat_positions(x.shape, index, mode)
    inside = positions >= 0
    value = np.asarray(value)
    values = _core.updated(np.empty(positions.shape, value.dtype), ..., value)[inside]
    targets, slots = np.unique(positions[inside], return_inverse=True)
    where = np.unravel_index(targets, x.shape or 1)
    x = x if x.ndim else x[None]
    combined = _core.get(x, where)
    if x.dtype.kind in "iu" and value.dtype.kind not in "biu":
        raise TypeError(f"cannot reduce a value of {value.dtype} into {x.dtype}")
    _UFUNCS[reduce].at(combined, slots, values)
    _core.set(x, where, combined)


def updated(x: Any, index: object, value: Any, **options: Any) -> NDArray[Any]:
    result: NDArray[Any] = _core.get(x, ...)
    write(result, index, value, **options)
    return result


def embed(value: Any, shape: Any, index: object, **options: Any) -> NDArray[Any]:
    result = np.zeros(shape, np.asarray(value).dtype)
    write(result, index, value, reduce="add", **options)
    return result


def _flat_positions(shape: tuple[int, ...], index: object, mode: Any) -> NDArray[np.intp]:
    """Each selected element's number in C order, or a negative number if it is dropped."""
    positions = _core.get(np.broadcast_to(np.intp(0), shape), index, mode=mode, fill=-1)
    for length, along in zip(shape, np.indices(shape, sparse=True), strict=True):
        positions *= max(length, 1)
        positions += _core.get(np.broadcast_to(along, shape), index, mode=mode)
    return positions
