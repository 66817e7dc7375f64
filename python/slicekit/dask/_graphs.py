"""Small helpers for Dask's chunks and graphs."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.utils import parse_bytes

from slicekit._index import Along, Outer, Segments, Window


def sides_of(lengths: Sequence[int]) -> list[slice]:
    """Of the chunks along one axis."""
    return [slice(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(lengths)])]


def whole_rows(shape: Sequence[int], element_bytes: int) -> tuple[int, ...]:
    """A chunk of Dask's preferred size that is contiguous in C order."""
    room = max(parse_bytes(dask.config.get("array.chunk-size")) // max(element_bytes, 1), 1)
    return tuple(max(min(n, room // math.prod(shape[i + 1 :])), 1) for i, n in enumerate(shape))


def array_of(name: str, tasks: Any, chunks: Any, dtype: Any, inputs: Sequence[Any] = ()) -> Any:
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=inputs)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def computed(index: object) -> Any:
    """The client splits an index by chunk, so it needs the values of any Dask array in it."""
    if isinstance(index, tuple):
        return tuple(map(computed, index))
    if isinstance(index, Window):
        step, lengths = computed(index.step), computed(index.lengths)
        return Window(computed(index.starts), index.size, step=step, lengths=lengths)
    if isinstance(index, Along):
        return Along(computed(index.indices), index.axis, crop=index.crop)
    if isinstance(index, Outer):
        return Outer(computed(index.items))
    if isinstance(index, Segments):
        return Segments(computed(index.offsets), index.total)
    return np.asarray(index) if isinstance(index, da.Array) else index


def as_dask(x: Any) -> Any:
    # Dask's choice of chunks divides by zero for an empty array with a long axis.
    is_empty = isinstance(x, np.ndarray) and x.size == 0
    array = da.from_array(x, chunks=-1) if is_empty else da.asarray(x)
    if any(math.isnan(length) for length in array.shape):
        raise ValueError("the array's shape is not known; call its compute_chunk_sizes() first")
    return _without_empty_chunks(array)


def _without_empty_chunks(x: Any) -> Any:
    """Filtering leaves such chunks, and Dask's slicing and broadcasting go wrong on them."""
    if x.size == 0 or all(map(all, x.chunks)):
        return x
    kept = [np.flatnonzero(lengths).tolist() for lengths in x.chunks]
    name, places = f"slicekit-packed-{x.name}", np.ndindex(*map(len, kept))
    pairs = zip(places, itertools.product(*kept), strict=True)
    tasks = {(name, *new): (x.name, *old) for new, old in pairs}
    chunks = tuple(tuple(filter(None, lengths)) for lengths in x.chunks)
    return array_of(name, tasks, chunks, x.dtype, [x])
