"""The text of `--fill`, as an element of the array's type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicekit._boxes import as_fill

_TRUTHS = {"0": False, "1": True, "false": False, "true": True}


def parse_fill(text: str | None, dtype: np.dtype[Any]) -> Any:
    """Floats are rounded. Text that would overflow, or lose anything else, is refused."""
    if text is None:
        return 0
    try:
        value = _value_of(text, dtype)
        with np.errstate(over="ignore"):
            element = as_fill(value, dtype)
        if isinstance(value, float | complex) and np.isfinite(value) and not _is_finite(element):
            raise OverflowError
        return element
    except (KeyError, ValueError, TypeError, OverflowError):
        raise ValueError(f"--fill {text!r} is not a value of the array's type, {dtype}") from None


def _is_finite(element: NDArray[Any]) -> bool:
    return element.dtype.names is not None or bool(np.isfinite(element))


def _value_of(text: str, dtype: np.dtype[Any]) -> Any:
    if dtype.kind in "SU" and np.array(text, dtype).astype(str) != text:
        raise ValueError("it is too long")
    if dtype.kind == "M" and np.array(text, dtype) < np.datetime64(text):
        raise ValueError("it is too precise")
    if dtype.kind in "SUmM":
        return np.array(text, dtype)
    if dtype.kind == "b":
        return _TRUTHS[text.strip().lower()]
    number = text.replace("\N{MINUS SIGN}", "-")
    return int(number) if dtype.kind in "iu" else (complex if dtype.kind == "c" else float)(number)
