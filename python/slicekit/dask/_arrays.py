"""What the verbs accept as a Dask array, and what they return."""

import itertools
from typing import Any

import dask.array as da
import numpy as np
from dask.array import core

from slicekit._fallbacks.ndarrays import refuse_masked
from slicekit._fallbacks.objects import is_dask_array
from slicekit.dask._graphs import array_of

_IS_PLANNING = da.Array is not core.Array
if _IS_PLANNING:
    from slicekit.dask import _planning


def as_dask(x: Any) -> Any:
    """A classic Dask array, whose chunks the engine can take, and none of which is empty."""
    refuse_masked(x)
    if isinstance(x, np.ndarray):
        _refuse_objects(x.dtype)
        # Dask's choice of chunks divides by zero for an empty array with a long axis.
        return core.from_array(x, chunks="auto" if x.size else -1, asarray=True)
    array = x if is_dask_array(x) else da.asarray(x)
    refuse_unfit_chunks(array)
    is_classic = isinstance(array, core.Array)
    return _without_empty_chunks(array if is_classic else _planning.as_classic(array))


def as_result(array: Any) -> Any:
    """A classic array as the kind that Dask's own functions give."""
    return _planning.as_expression(array) if _IS_PLANNING else array


def refuse_unfit_chunks(array: Any) -> None:
    refuse_masked(array._meta)
    _refuse_objects(array.dtype)


def _refuse_objects(dtype: np.dtype[Any]) -> None:
    if dtype.hasobject:
        raise TypeError(
            f"arrays of dtype {dtype} are not supported: their elements refer to objects "
            "elsewhere; convert them with astype() to a type of fixed width"
        )


def _without_empty_chunks(x: Any) -> Any:
    """Filtering leaves such chunks, and Dask's slicing and broadcasting go wrong on them."""
    kept = [np.flatnonzero(lengths).tolist() or [0] for lengths in x.chunks]
    if tuple(map(len, kept)) == x.numblocks:
        return x
    name, places = f"slicekit-packed-{x.name}", np.ndindex(*map(len, kept))
    pairs = zip(places, itertools.product(*kept), strict=True)
    tasks = {(name, *new): (x.name, *old) for new, old in pairs}
    chunks = tuple(tuple(filter(None, lengths)) or (0,) for lengths in x.chunks)
    return array_of(name, tasks, chunks, x.dtype, [x])
