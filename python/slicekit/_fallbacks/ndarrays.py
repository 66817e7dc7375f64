"""NumPy's subclasses, and the objects that NumPy turns into arrays."""

import importlib
import reprlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicekit._fallbacks.objects import refuse_without_values


def refuse_masked(array: object) -> None:
    masked = sys.modules.get("numpy.ma")  # Importing it takes longer than most calls do.
    if masked is not None and isinstance(array, masked.MaskedArray):
        raise TypeError(
            "masked arrays are not supported: the mask would be lost; pass .data or .filled()"
        )


def result_class(array: NDArray[Any]) -> type:
    """A matrix cannot have every shape, and a new array is not mapped to a file."""
    return np.ndarray if isinstance(array, np.matrix | np.memmap) else type(array)


def index_array(item: object, role: str = "") -> NDArray[Any]:
    """Integers or booleans in the machine's byte order. `role` names a part of an item."""
    refuse_without_values(item)
    array = np.asanyarray(item)
    if array.size == 0 and not isinstance(item, np.ndarray):
        return array.astype(np.intp)
    if array.dtype.kind in "biu":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    if role:
        raise IndexError(f"{role} must be integers, but are {array.dtype}: {reprlib.repr(item)}")
    if isinstance(item, np.ndarray):
        raise IndexError(
            f"arrays used as indices must be of integer (or boolean) type, but one is {item.dtype}"
        )
    advice = "; slicekit.parse_index reads an index from text" if isinstance(item, str) else ""
    raise IndexError(
        "only integers, slices (`:`), ellipsis (`...`), None, windows, segments, "
        "and integer or boolean arrays are valid indices, but one is "
        f"{reprlib.repr(item)}{advice}"
    )


def refuse_float_index(index: object) -> None:
    """Paddle and MindSpore raise ValueError for these."""
    for item in index if isinstance(index, tuple) else (index,):
        for part in (item.start, item.stop, item.step) if isinstance(item, slice) else (item,):
            dtype = (
                np.asarray(part).dtype
                if isinstance(part, float | list)
                else getattr(part, "dtype", "")
            )
            if "float" in str(dtype) and not (isinstance(part, list) and np.size(part) == 0):
                raise ValueError(
                    f"an index or a bound cannot be a float, but one is {reprlib.repr(part)}"
                )


def comparable_integer(number: int) -> NDArray[Any]:
    """An array that compares with every integer element as `number` does."""
    return np.asarray(number if -(2**63) <= number < 2**64 else np.inf if number > 0 else -np.inf)


def dtype_named(name: Any) -> np.dtype[Any]:
    if type(name).__module__ == "torch":
        name = str(name).removeprefix("torch.")
    if isinstance(name, str) and name.startswith(("bfloat16", "float8")):
        importlib.import_module("ml_dtypes")  # It registers these names with NumPy.
    dtype: np.dtype[Any] = np.dtype(name)
    return dtype


def is_extension(dtype: np.dtype[Any]) -> bool:
    """True for a type that another package has added to NumPy, such as bfloat16."""
    return dtype.type.__module__ != "numpy"


def is_engine_number(dtype: np.dtype[Any]) -> bool:
    """True if the engine has the type's arithmetic, once its bytes are in the machine's order."""
    return dtype.kind in "biufc" and dtype.char not in "gG"


def native_numbers(value: Any) -> NDArray[Any]:
    """The nearest type that the engine can reduce, for one that only NumPy knows."""
    array = np.asarray(value)
    if is_engine_number(array.dtype):
        return array.astype(array.dtype.newbyteorder("="))
    for nearest in (np.int64, np.float64, np.complex128):
        if np.can_cast(array.dtype, nearest, "same_kind"):
            return array.astype(nearest)
    raise TypeError(f"cannot reduce a value of {array.dtype}: it is not a number")
