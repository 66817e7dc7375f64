"""`get` into an array that only `set` knows how to write."""

from typing import Any

from slicekit import _core
from slicekit._bridges.ndarrays import dtype_named


def get(x: Any, index: object, *, out: Any, **options: Any) -> Any:
    result = _core.get(x, index, **options)
    if dtype_named(out.dtype) != dtype_named(result.dtype):
        raise TypeError(f"out holds {out.dtype}, but the result holds {result.dtype}")
    if out.shape != result.shape:
        raise ValueError(
            f"out has shape {tuple(out.shape)}, but the result has shape {tuple(result.shape)}"
        )
    _core.set(out, ..., result)
    return out
