"""Dask arrays whose chunks are each read from a file by the worker that needs them."""

import dataclasses
import functools
import itertools
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from dask.array.core import normalize_chunks
from dask.base import tokenize
from dask.highlevelgraph import MaterializedLayer
from numpy.typing import NDArray

from slicekit._boxes import BoxRead, Resolved
from slicekit._files.arrays import LazyArray
from slicekit._files.opening import choose, open, reopen
from slicekit._files.versions import Stamp, Version, stamp_of
from slicekit._selections import select
from slicekit.dask._arrays import as_dask, as_result
from slicekit.dask._graphs import array_of, sides_of, whole_rows
from slicekit.dask._grid import Frame, rearranged
from slicekit.dask._tables import BlockIndex, Table

_opening = threading.Lock()  # Threads then share one unpacked copy of a compressed array.


class Source(NamedTuple):
    """It opens nothing when it is unpickled, because the scheduler may not see the file."""

    path: Path
    name: str | None
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    version: Version
    trusts_copies: bool
    raw_offset: int | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class _Read:
    """The task that reads one chunk."""

    source: Source
    part: BoxRead
    fill: Any
    whole_shape: tuple[int, ...] | None = None
    """One task has the shape of the whole result, and compares the checksum for them all."""

    def __call__(self) -> NDArray[Any]:
        with _opening:
            array = _opened(self.source, stamp_of(self.source.path))
        if self.whole_shape is not None:
            array._verify_for(self.whole_shape)
        return self.part.read(array, self.fill)

    def __dask_tokenize__(self) -> object:
        """The chunk is the same whether or not the checksum is compared."""
        return tokenize(self.source, self.part, self.fill)


class FileLayer(MaterializedLayer):  # type: ignore[misc]
    """Chunks that are read from a file. With a `source`, they are all of that array."""

    source: Source | None = None

    def cull(self, keys: set[Any], all_hlg_keys: Any) -> Any:
        """Work that needs only some chunks must not read the others for the sake of a checksum."""
        tasks, last = self.mapping, next(reversed(self.mapping))
        if last in keys and not keys.issuperset(tasks):
            tasks = {**tasks, last: (dataclasses.replace(tasks[last][0], whole_shape=None),)}
        return MaterializedLayer(tasks, self.annotations).cull(keys, all_hlg_keys)


def from_file(
    path: Any,
    name: str | None = None,
    chunks: Any = "auto",
    *,
    trust_copies: bool = False,
    dtype: Any = None,
    shape: Any = None,
    offset: int = 0,
) -> Any:
    """Return an array in a file as a Dask array, reading nothing but the header.

    Args:
        path: A file that `slicekit.open` takes. Every worker must see the same file at this path.
        name: Which array, if a .npz file, a .safetensors file or an index.json has several.
        chunks: Chunks as Dask takes them. By default they are of whole rows.
        trust_copies: Lets a worker take any file at the path for a copy of this one, if it has the
            same size, time of modification and first 4 KiB.
        dtype: The type of a raw file's elements, as in `slicekit.open`.
        shape: A raw file's shape, in which one length may be -1.
        offset: The number of bytes before a raw file's first element.

    Returns:
        A Dask array, from which `get` reads only what it selects.

    Raises:
        OSError: The file cannot be opened or read.
        ValueError: The file is damaged or of another format, or `name` does not choose one array.

    Example:
        >>> np.save("tokens.npy", np.arange(1000))
        >>> sk.dask.from_file("tokens.npy", chunks=400).chunks
        ((400, 400, 200),)
    """
    array = choose(open(path, dtype=dtype, shape=shape, offset=offset), name, "name=")
    source = Source(
        array.path,
        array.name,
        array.shape,
        array.dtype,
        array._version(),
        trust_copies,
        array._raw_offset,
    )
    result = read_in_chunks(source, Resolved(array.shape, (), "raise"), chunks)
    if isinstance(layer := result.dask.layers[result.name], FileLayer):
        layer.source = source
    return as_result(result)


def source_of(x: Any) -> Source | None:
    layer = x.dask.layers.get(x.name)
    return layer.source if isinstance(layer, FileLayer) else None


def read_in_chunks(source: Source, resolved: Resolved, chunks: Any, fill: Any = 0) -> Any:
    if 0 in resolved.shape:
        return as_dask(np.empty(resolved.shape, source.dtype))
    if chunks == "auto":
        chunks = whole_rows(resolved.shape, source.dtype.itemsize)
    chunks = normalize_chunks(chunks, resolved.shape, dtype=source.dtype)
    parts = [resolved.part(box) for box in itertools.product(*map(sides_of, chunks))]
    name = "slicekit-read-" + tokenize(source, parts, fill)
    keys = [(name, *place) for place in np.ndindex(*map(len, chunks))]
    tasks = [(_Read(source, part, fill),) for part in parts[:-1]]
    tasks.append((_Read(source, parts[-1], fill, resolved.shape),))
    return array_of(name, FileLayer(dict(zip(keys, tasks, strict=True))), chunks, source.dtype)


def read_by_table(source: Source, table: Table, fill: Any) -> Any:
    """Each block of a lazy index is read from the file, so no chunk of x is ever made."""
    grid, tasks = table.grid, {}
    name = "slicekit-read-" + tokenize(table.token, fill)
    stripes = [(stripe.numbers, grid.slices_in_x(stripe)) for stripe in grid.stripes()]
    for block in table.blocks():
        index, keys = table.index_at(block)
        for numbers, slices in stripes:
            key = (name, *grid.place_in_result(numbers | table.numbers(block)))
            arguments = source, grid.frame, index, slices, table.mode, fill
            tasks[key] = (functools.partial(_read_block, *arguments), keys)
    return grid.result(name, tasks, table.inputs)


def _read_block(
    source: Source, frame: Frame, index: BlockIndex, slices: Any, mode: Any, fill: Any, chunks: Any
) -> NDArray[Any]:
    lookups, _ = index.filled(chunks, source.shape, mode)
    by_axis = slices | lookups
    items = tuple(by_axis[axis] for axis in range(len(by_axis)))
    walking = [axis for axis in frame.axes if not isinstance(by_axis[axis], np.ndarray)]
    labels = dict(zip(walking, frame.labels[len(index.labels) :], strict=True))
    selection = select(source.shape, items, mode)
    found = [labels[axis] for axis in sorted(walking)]
    found[selection.table_begin : selection.table_begin] = index.labels
    block = _Read(source, BoxRead(items, mode, selection.shape, (), ()), fill)()
    return rearranged(block, found, range(frame.rank))


@functools.lru_cache(maxsize=4)
def _opened(source: Source, _stamp: Stamp) -> LazyArray:
    """The stamp is what the path has now, so a file that has been replaced is never served."""
    return reopen(*source)
