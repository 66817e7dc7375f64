"""h5py's datasets."""

import functools
import math
from typing import Any

import h5py
import numpy as np

from slicekit import _core
from slicekit._chunks import ChunkGrid
from slicekit._files.layouts import Layout
from slicekit._stored.hdf5_selections import read_boxes, read_entries
from slicekit._stored.reading import Read, check_type
from slicekit._stored.staging import staged

_FEW_IN_BOX, _FEW_IN_ROWS = 1 << 14, 1 << 20

# A step's buffer is still in the cache when the engine reads it.
_STEP_BYTES = 4 << 20

# HDF5 reads about this much at a time of a dataset that has no chunks.
_SIEVE_BYTES = 64 << 10


def get(x: Any, index: object, mode: Any, fill: Any) -> Any:
    _check(x)
    if _is_plain(index) and _suits_h5py(x, index, _core.shape(x.shape, index, mode=mode)):
        return np.asarray(x[index], x.dtype)
    if elements := _in_file(x):
        return elements.read(index, None, mode, fill)
    read = Read(x, _grids_of(x), index, mode)
    if (result := read_entries(read)) is not None:
        return result
    fetch = functools.partial(staged, x, functools.partial(read_boxes, x))
    return read.run(fetch, _STEP_BYTES, fill)


def explain(x: Any, index: object, mode: Any) -> str:
    _check(x)
    elements = _in_file(x)
    return elements.explain(index, mode) if elements else str(Read(x, _grids_of(x), index, mode))


def _check(x: Any) -> None:
    if not x.id.valid:
        raise ValueError("the dataset's file has been closed")
    if x.shape is None:
        raise ValueError(f"the dataset {x.name!r} is empty: it has no shape")
    if (dtype := x.dtype).shape:
        raise TypeError(f"the elements of the dataset {x.name!r} are arrays, of type {dtype}")
    check_type(dtype)


def _is_plain(index: object) -> bool:
    """True for integers and slices that h5py reads as NumPy does, which need no plan at all."""
    for item in index if type(index) is tuple else (index,):
        if type(item) is not int and not (type(item) is slice and item.step is None):
            return False
    return True


def _suits_h5py(x: Any, index: object, shape: tuple[Any, ...]) -> bool:
    """The file reader takes longer to prepare than h5py takes for a small box, or for some rows."""
    most = _FEW_IN_BOX if type(index) is tuple else _FEW_IN_ROWS
    return math.prod(shape) <= most or x.chunks is not None


def _grids_of(x: Any) -> list[ChunkGrid]:
    if chunks := x.chunks:
        return list(map(ChunkGrid, x.shape, chunks))
    room = _SIEVE_BYTES // x.dtype.itemsize
    widths: list[int] = []
    for length in reversed(x.shape):
        widths.insert(0, max(min(length, room), 1))
        room //= widths[0]
    return list(map(ChunkGrid, x.shape, widths))


def _in_file(x: Any) -> _core._FileArray | None:
    """The elements, if they lie in the file as NumPy would hold them, and cannot change."""
    offset = x.id.get_offset()
    if offset is None or not x.shape or x.id.get_storage_size() != x.nbytes:
        return None
    file = h5py.h5i.get_file_id(x.id)
    is_plain = file.get_access_plist().get_driver() == h5py.h5fd.SEC2
    is_same_type = x.id.get_type() == h5py.h5t.py_create(x.dtype, logical=True)
    if not is_plain or not is_same_type or file.get_intent() != h5py.h5f.ACC_RDONLY:
        return None
    # It shares HDF5's lock on the file, so it must not be kept beyond the call.
    shared = _core._File.growing(file.get_vfd_handle(), repr(file.name.decode(errors="replace")))
    return Layout(x.dtype, x.shape, offset).in_file(shared)
