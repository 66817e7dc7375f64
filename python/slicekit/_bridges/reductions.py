"""Reductions in the types that the engine only moves, such as dates and byte-swapped numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicekit import _core
from slicekit._bridges.ndarrays import is_engine_number, refuse_masked

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def write(
    x: NDArray[Any], index: object, value: Any, *, reduce: Any, mode: Any = "raise", **_: object
) -> None:
    if not x.flags.writeable:
        raise ValueError("assignment destination is read-only")
    # The engine finds the elements and moves them, and they are combined on the side.
    positions = _flat_positions(x.shape, index, mode)
    inside = positions >= 0
    targets, slots = np.unique(positions[inside], return_inverse=True)
    x = x if x.ndim else x[None]
    where = np.unravel_index(targets, x.shape)
    combined = np.asarray(_core.get(x, where), x.dtype.newbyteorder("="))
    if type(value) not in (bool, int, float, complex):
        refuse_masked(value)
        value = np.asarray(value)
        value = _core.updated(np.empty(positions.shape, value.dtype), ..., value)[inside]
    if is_engine_number(combined.dtype):
        _core.set(combined, slots, value, reduce=reduce)
    else:
        _check_kind(np.asarray(value).dtype, x.dtype)
        _UFUNCS[reduce].at(combined, slots, value)
    _core.set(x, where, combined)


def updated(x: Any, index: object, value: Any, **options: Any) -> NDArray[Any]:
    result: NDArray[Any] = _core.get(x, ...)
    write(result, index, value, **options)
    return result


def embed(value: Any, shape: Any, index: object, **options: Any) -> NDArray[Any]:
    result = np.zeros(shape, np.asarray(value).dtype)
    write(result, index, value, reduce="add", **options)
    return result


def _check_kind(value: np.dtype[Any], target: np.dtype[Any]) -> None:
    """NumPy's `ufunc.at` would silently drop a fraction or an imaginary part."""
    for widest in (np.int64, np.longdouble):
        if np.can_cast(target, widest, "same_kind") and not np.can_cast(value, widest, "same_kind"):
            raise TypeError(f"cannot reduce a value of {value} into {target}")


def _flat_positions(shape: tuple[int, ...], index: object, mode: Any) -> NDArray[np.intp]:
    """Each selected element's number in C order, or a negative number if it is dropped."""
    positions = _core.get(np.broadcast_to(np.intp(0), shape), index, mode=mode, fill=-1)
    for length, along in zip(shape, np.indices(shape, sparse=True), strict=True):
        positions *= max(length, 1)
        positions += _core.get(np.broadcast_to(along, shape), index, mode=mode)
    return positions
