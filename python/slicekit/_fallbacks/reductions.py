"""Reductions in the types that the engine only moves, such as dates and byte-swapped numbers.

The engine finds the elements and moves them, and they are combined on the side, in a type of the
engine's where there is one, and otherwise by NumPy.
"""

import math
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicekit import _core
from slicekit._boxes import as_slice
from slicekit._fallbacks.ndarrays import is_engine_number, is_extension, refuse_masked
from slicekit._selections import Selection, select

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}

_PIECE = 1 << 16
"""Elements that are converted at a time, so that they stay in the cache."""

_DENSE = 8
"""Converting an array this many times larger than the selection costs less than numbering that."""


def write(
    x: NDArray[Any],
    index: object,
    value: Any,
    *,
    reduce: Any,
    mode: Any = "raise",
    include_self: Any = True,
    **options: Any,
) -> None:
    if not x.flags.writeable:
        raise ValueError("assignment destination is read-only")
    x, value = np.asarray(x), converted(value, x.dtype, reduce)
    selection = select(x.shape, index, mode, value.shape)
    value = value.reshape(value.shape[max(value.ndim - len(selection.shape), 0) :])
    if reduce == "mean" or not include_self:
        return _combine_numbered(x, index, value, reduce, mode, include_self)
    is_packed = x.flags.forc  # Otherwise its elements may share memory, which the engine checks.
    if selection.is_strided and is_packed and not np.may_share_memory(x, value):
        return _combine_in_pieces(_view_of(x, selection), value, reduce)
    if not selection.may_repeat or options.get("unique"):
        part = _core.get(x, index, mode=mode)
        _combine_in_pieces(part, value, reduce)
        return _core.set(x, index, part, mode=mode)
    working = _working_type(x.dtype)
    if is_engine_number(working) and x.size <= _DENSE * math.prod(selection.shape):
        combined = x.astype(working)
        _core.set(combined, index, value, reduce=reduce, mode=mode)
        return _core.set(x, index, _core.get(combined, index, mode=mode), mode=mode)
    _combine_numbered(x, index, value, reduce, mode)


def _combine_numbered(
    x: NDArray[Any], index: object, value: Any, reduce: Any, mode: Any, include_self: Any = True
) -> None:
    """Takes out each target once, however often it is selected."""
    positions = _flat_positions(x.shape, index, mode)
    x, inside = np.atleast_1d(x), positions >= 0
    targets, slots = _numbered(positions[inside], x.size)
    where = np.unravel_index(targets, x.shape)
    combined = _core.get(x, where).astype(_working_type(x.dtype))
    values = np.broadcast_to(value, inside.shape)[inside]
    if is_engine_number(combined.dtype):
        _core.set(combined, slots, values, reduce=reduce, include_self=include_self)
    else:
        _reduce_by_numpy(combined, slots, values, reduce, include_self)
    _core.set(x, where, combined)


def _reduce_by_numpy(
    targets: NDArray[Any], slots: Any, values: NDArray[Any], reduce: Any, include_self: Any
) -> None:
    """Every target has some value."""
    if not include_self:
        first = np.unique(slots, return_index=True)[1]
        targets[...], slots, values = (
            values[first],
            np.delete(slots, first),
            np.delete(values, first),
        )
    _UFUNCS[reduce].at(targets, slots, values)


def updated(x: Any, index: object, value: Any, **options: Any) -> NDArray[Any]:
    result: NDArray[Any] = _core.get(x, ...)
    write(result, index, value, **options)
    return result


def embed(
    value: Any, shape: Any, index: object, *, reduce: Any = None, **options: Any
) -> NDArray[Any]:
    result = np.zeros(shape, np.asarray(value).dtype)
    write(
        result,
        index,
        value,
        reduce=reduce or "add",
        include_self=reduce in (None, "add"),
        **options,
    )
    return result


def converted(value: Any, dtype: np.dtype[Any], reduce: Any) -> NDArray[Any]:
    """The value as an array that can be reduced into any `dtype`. It may be the caller's own."""
    working = _working_type(dtype)
    is_number = type(value) in (bool, int, float, complex)
    refuse_masked(value)
    array = np.asarray(value) if is_number else _core.Tensor(value).to("cpu").numpy()
    if is_engine_number(working):
        checked: NDArray[Any] = _core._value(
            value if is_number or not array.size else array.flat[:0], working, reduce, True
        )
        if is_number:
            # A bound beyond a narrow float's range could become NaN.
            return checked if reduce in ("min", "max") else checked.astype(dtype).astype(working)
        return array if array.size else checked
    if reduce == "mean":
        raise TypeError(f"there is no mean of {dtype}; convert it to one of the usual numbers")
    _check_kind(array.dtype, dtype)
    _UFUNCS[reduce].resolve_dtypes((working, array.dtype, None))  # Dates have no sum, for one.
    return array


def _working_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    is_narrow_float = is_extension(dtype) and "float" in dtype.name
    return np.dtype(np.float32) if is_narrow_float else dtype.newbyteorder("=")


def _view_of(x: NDArray[Any], selection: Selection) -> NDArray[Any]:
    index: tuple[slice | EllipsisType, ...] = (*map(as_slice, selection.ranges()), ...)
    return x[index].reshape(selection.shape)


def _combine_in_pieces(target: NDArray[Any], value: NDArray[Any], reduce: Any) -> None:
    """No element of `target` is repeated."""
    pieces = np.nditer(
        [target, value],
        ["external_loop", "buffered", "zerosize_ok"],
        [["readwrite"], ["readonly"]],
        [_working_type(target.dtype), None],
        casting="unsafe",
        buffersize=_PIECE,
    )
    with pieces:
        for piece, values in pieces:
            if is_engine_number(piece.dtype):
                _core.set(piece, ..., values, reduce=reduce)
            else:
                _UFUNCS[reduce](piece, values, out=piece, casting="unsafe")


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


def _numbered(positions: NDArray[np.intp], size: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct positions, and each position's place among them."""
    if size > 4 * len(positions):
        return np.unique(positions, return_inverse=True)
    is_target = _core.embed(np.True_, size, positions)
    return np.flatnonzero(is_target), _core.get(np.cumsum(is_target) - 1, positions)
