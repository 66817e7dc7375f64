"""Writes into records with gaps. In a view of some fields, the gaps are the other fields."""

import copy
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicekit import _core
from slicekit._fallbacks.ndarrays import refuse_masked


def has_gaps(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize > 0 and _spans(dtype) != [(0, dtype.itemsize)]


def write(x: NDArray[Any], index: object, value: Any, **options: Any) -> None:
    refuse_masked(value)
    # The index or the value may be a field of x, which an earlier span would change.
    index, value = copy.deepcopy(index), np.array(value, dtype=x.dtype)
    for start, stop in _spans(x.dtype):
        span = np.dtype((np.void, stop - start))
        _core.set(
            np.asarray(x).getfield(span, start), index, value.getfield(span, start), **options
        )


@functools.lru_cache(maxsize=64)
def _spans(dtype: np.dtype[Any]) -> list[tuple[int, int]]:
    """The runs of bytes that belong to some field."""
    edges = np.flatnonzero(np.diff(_used_bytes(dtype), prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _used_bytes(dtype: np.dtype[Any]) -> NDArray[np.bool_]:
    if dtype.subdtype is not None:
        return np.resize(_used_bytes(dtype.base), dtype.itemsize)
    used = np.full(dtype.itemsize, dtype.fields is None)
    for field, offset, *_ in (dtype.fields or {}).values():
        used[offset : offset + field.itemsize] |= _used_bytes(field)
    return used
