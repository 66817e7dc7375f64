"""Dask arrays whose chunks are each read from a file by the worker that needs them."""

import functools
import itertools
import os
import threading
from pathlib import Path
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import MaterializedLayer
from numpy.typing import NDArray

from slicekit._files.arrays import LazyArray
from slicekit._files.opening import choose, open, reopen
from slicekit._parts import Part, Resolved
from slicekit.dask._graphs import array_of, sides_of, whole_rows

_opening = threading.Lock()  # Threads then share one unpacked copy of a compressed array.


class Source(NamedTuple):
    """It opens nothing when it is unpickled, because the scheduler may not see the file."""

    path: Path
    name: str | None
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    version: tuple[int, int]


def _version_of(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


class FileLayer(MaterializedLayer):  # type: ignore[misc]
    """All of an array in a file, so that `get` can read from the file instead."""

    source: Source | None = None


def from_file(path: Any, name: str | None = None, chunks: Any = "auto") -> Any:
    """Return an array in a file as a Dask array. Every worker must see the file at this path.

    `name` chooses among the arrays of a .npz file, a .safetensors file or an index.json.
    """
    array = choose(open(path), name, "name=")
    source = Source(array.path, array.name, array.shape, array.dtype, _version_of(array.path))
    result = read_in_chunks(source, Resolved(array.shape, (), "raise"), chunks)
    if isinstance(layer := result.dask.layers[result.name], FileLayer):
        layer.source = source
    return result


def source_of(x: Any) -> Source | None:
    layer = x.dask.layers.get(x.name)
    return layer.source if isinstance(layer, FileLayer) else None


def read_in_chunks(source: Source, resolved: Resolved, chunks: Any, fill: Any = 0) -> Any:
    if 0 in resolved.shape:
        return da.from_array(np.empty(resolved.shape, source.dtype), chunks=-1)
    if chunks == "auto":
        chunks = whole_rows(resolved.shape, source.dtype.itemsize)
    chunks = da.core.normalize_chunks(chunks, resolved.shape, dtype=source.dtype)
    parts = [resolved.part(box) for box in itertools.product(*map(sides_of, chunks))]
    name = "slicekit-read-" + tokenize(source, parts, fill)
    keys = [(name, *place) for place in np.ndindex(*map(len, chunks))]
    tasks = [(functools.partial(_read, source, part, fill),) for part in parts]
    return array_of(name, FileLayer(dict(zip(keys, tasks, strict=True))), chunks, source.dtype)


@functools.lru_cache(maxsize=4)
def _opened(source: Source) -> LazyArray:
    return reopen(source.path, source.name, source.shape, source.dtype)


def _read(source: Source, part: Part, fill: Any) -> NDArray[Any]:
    if _version_of(source.path) != source.version:
        raise ValueError(
            f"{str(source.path)!r} has changed, or this worker sees another copy of it"
        )
    with _opening:
        array = _opened(source)
    return part.read(array, fill)
