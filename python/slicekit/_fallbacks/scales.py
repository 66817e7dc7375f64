"""A part's elements times its scale: the product's type, and NumPy's way to compute it."""

from typing import Any

import numpy as np

from slicekit import _core
from slicekit._fallbacks.ndarrays import dtype_named
from slicekit._fallbacks.objects import as_array
from slicekit._parts import Part

NUMBERS = (bool, int, float, complex)


def promoted_type(dtype: Any, scale: Any) -> np.dtype[Any] | None:
    """The type of a part of an x of `dtype`, or None if it is x's own."""
    if scale is None or _is_numpys_own(own := in_native_order(dtype_named(dtype))):
        return None
    if type(scale) in NUMBERS:
        scale = _core._value(scale, _core._scale_target(scale, own), "mul", False)
    result: np.dtype[Any] = _core._scaled_type(None, own, None, _type_of(scale))
    return None if result == own else result


def for_product(values: Any, scale: Any, reduce: Any) -> tuple[Any, np.dtype[Any]]:
    """A part's elements as `scaled` must get them, and the type of their product.

    A product of narrow floats stays in float32 if it is to be summed.
    """
    dtype = promoted_type(values.dtype, scale) or values.dtype
    native = in_native_order(dtype)
    if reduce in ("add", "mul", "mean") and native != (working := _core._working_type(native)):
        return values.astype(working), working
    return values, dtype


def scaled(values: Any, scale: Any, result: Any) -> Any:
    """NumPy's array of a part's elements, times its scale, in the type `result`."""
    if not _is_numpys_own(values.dtype):
        return _core.updated(np.empty(values.shape, result), ..., Part(values, ..., scale=scale))
    if is_swapped_number(values.dtype):
        return scaled(
            values.astype(in_native_order(values.dtype)), scale, in_native_order(result)
        ).astype(result)
    if values.dtype.kind in "SUT":  # NumPy would repeat the text.
        raise TypeError(f"a part of {values.dtype} cannot have a scale: it can only be moved")
    factors = np.asarray(scale)
    _core._scaled_type(values.shape, complex, factors.shape, bool)
    return np.multiply(values, factors, out=np.empty_like(values), casting="same_kind")


def in_native_order(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def is_swapped_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biufc" and not dtype.isnative


def _type_of(scale: Any) -> np.dtype[Any]:
    """A list may hold arrays that NumPy cannot read, because a framework records or traces them."""
    if isinstance(scale, list | tuple) and scale:
        return np.result_type(*{_type_of(element) for element in scale})
    array = np.asarray(scale) if type(scale) in NUMBERS else as_array(scale)
    return in_native_order(dtype_named(array.dtype))


def _is_numpys_own(dtype: np.dtype[Any]) -> bool:
    """True for a type that the engine only moves."""
    return not _core._is_number(dtype)
