"""NumPy's subclasses, and the objects that NumPy turns into arrays."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray


def refuse_masked(array: NDArray[Any]) -> None:
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError(
            "masked arrays are not supported: the mask would be lost; pass .data or .filled()"
        )


def result_class(array: NDArray[Any]) -> type:
    """A matrix cannot have every shape, and a new array is not mapped to a file."""
    return np.ndarray if isinstance(array, np.matrix | np.memmap) else type(array)


def index_array(item: object) -> NDArray[Any]:
    """Integers or booleans in the machine's byte order."""
    array = np.asanyarray(item)
    if array.size == 0 and not isinstance(item, np.ndarray):
        return array.astype(np.intp)
    if array.dtype.kind in "biu":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    if isinstance(item, np.ndarray):
        raise IndexError(
            f"arrays used as indices must be of integer (or boolean) type, but one is {item.dtype}"
        )
    advice = "; slicekit.parse_index reads an index from text" if isinstance(item, str) else ""
    raise IndexError(
        "only integers, slices (`:`), ellipsis (`...`), None, windows and integer or boolean "
        f"arrays are valid indices, but one is {reprlib.repr(item)}{advice}"
    )


def native_numbers(value: Any) -> NDArray[Any]:
    """The nearest type that the engine can reduce, for one that only NumPy knows."""
    array = np.asarray(value)
    if array.dtype.kind in "biufc" and array.dtype.char not in "gG":
        return array.astype(array.dtype.newbyteorder("="))
    for nearest in (np.int64, np.float64, np.complex128):
        if np.can_cast(array.dtype, nearest, "same_kind"):
            return array.astype(nearest)
    raise TypeError(f"cannot reduce a value of {array.dtype}: it is not a number")
