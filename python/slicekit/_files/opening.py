"""The ways in to a file. `formats` is imported on first use, so that other programs do not pay."""

from __future__ import annotations

import copyreg
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from slicekit._files.arrays import Archive, LazyArray

if TYPE_CHECKING:
    from pathlib import Path

    from slicekit._files.versions import Stamp, Version


def open(
    path: str | bytes | os.PathLike[Any],
    *,
    dtype: Any = None,
    shape: SupportsIndex | Iterable[SupportsIndex] | None = None,
    offset: SupportsIndex = 0,
) -> Any:
    """Open a file of arrays, and read nothing but its header.

    Args:
        path: A .npy, .npz or .safetensors file, or the index.json of a sharded checkpoint. The
            format is told from the first bytes, not from the suffix. A model's folder stands for
            the one such file in it. With `dtype`, a raw file.
        dtype: The type of a raw file's elements: any of NumPy's without objects, in either byte
            order, or a name such as "bfloat16".
        shape: A raw file's shape, in C order. One length may be -1, which stands for what fits.
            The default is `(-1,)`.
        offset: The number of bytes before a raw file's first element.

    Returns:
        A `LazyArray` for a .npy file or a raw one. For the others, an `Archive`, which maps names
        to those.

    Raises:
        OSError: The file cannot be opened or read, or the folder has none to open.
        ValueError: The file is damaged, holds pickled objects, or is of another format. A raw
            array does not end where its file does, or would begin with another format's header. A
            folder has several candidates.
        TypeError: `dtype` is not a type, or `shape` or `offset` is not made of integers.

    Example:
        >>> np.save("tokens.npy", np.arange(1000))
        >>> sk.open("tokens.npy")[-3:]
        array([997, 998, 999])
        >>> np.arange(6, dtype=np.uint16).tofile("tokens.bin")
        >>> sk.open("tokens.bin", dtype="uint16", shape=(-1, 3))[1]
        array([3, 4, 5], dtype=uint16)
    """
    from slicekit._files import formats

    # An empty name, as from a variable that is not set, must not mean the current folder.
    if not (name := os.fsdecode(path)):
        raise FileNotFoundError("the path is empty")
    if dtype is not None:
        return formats.open_raw(name, dtype, shape, offset)
    if shape is not None or offset != 0:
        raise ValueError("a shape and an offset describe a raw file, which needs a dtype too")
    return formats.open_by_header(name)


def choose(opened: LazyArray | Archive, name: str | None, option: str) -> LazyArray:
    """The array of that name, or the only one. `option` is how the caller gives a name."""
    file = repr(str(opened.path))
    if isinstance(opened, LazyArray):
        if name is not None:
            raise ValueError(f"{file} holds one array with no name; leave out {option}")
        return opened
    if name is None and len(opened) != 1:
        advice = f"; choose one, such as {next(iter(opened))!r}, with {option}" if opened else ""
        raise ValueError(f"{file} holds {len(opened)} arrays{advice}")
    if name is not None and name not in opened:
        import difflib

        advice = "".join(
            f"; did you mean {n!r}?" for n in difflib.get_close_matches(name, opened, 1)
        )
        raise ValueError(f"{file} has no array named {name!r}{advice}")
    return opened[next(iter(opened)) if name is None else name]


def reopen(
    path: Path,
    name: str | None,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    version: Version | None = None,
    trusts_copies: bool = False,
    raw_offset: int | None = None,
) -> LazyArray:
    """The array that another process had. Stored pickles name this, and some have no version."""
    if raw_offset is not None:
        from slicekit._files import formats

        return formats.open_raw(path, dtype, shape, raw_offset, version, trusts_copies)
    opened = open(path)
    if version is not None:
        version.check(opened._version(), path, trusts_copies)
    array = opened.get(name or "") if isinstance(opened, Archive) else opened
    if array is None or (array.name, array.shape, array.dtype) != (name, shape, dtype):
        raise ValueError(f"{str(path)!r} has changed: it had an array of shape {shape} and {dtype}")
    assert isinstance(array, LazyArray)
    return array


def reopen_archive(path: Path, version: Version, shard_stamps: dict[Path, Stamp]) -> Archive:
    """The archive that another process had. Stored pickles name this."""
    archive = open(path)
    version.check(archive._version(), path)
    assert isinstance(archive, Archive)
    archive._shards.update(shard_stamps)
    return archive


def _pickled(array: LazyArray) -> tuple[Any, tuple[Any, ...]]:
    raw_only = () if array._raw_offset is None else (False, array._raw_offset)
    return reopen, (array.path, array.name, array.shape, array.dtype, array._version(), *raw_only)


copyreg.pickle(LazyArray, _pickled)
copyreg.pickle(Archive, lambda a: (reopen_archive, (a.path, a._version(), dict(a._shards))))
