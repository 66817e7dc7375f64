"""Finds a file's format from its first bytes, because caches store files without their suffix."""

import copyreg
import errno
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO, SupportsIndex

import numpy as np

from slicekit._files import folders, foreign, npy, raw, safetensors, shards, signatures
from slicekit._files.arrays import Archive, LazyArray
from slicekit._files.damage import reporting
from slicekit._files.handles import Handle, open_stream
from slicekit._files.layouts import Layout
from slicekit._files.scratch import Scratch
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
    file = Path(os.fsdecode(path)).absolute()
    if dtype is not None:
        return _open_raw(file, raw.layout_for(dtype, shape, offset))
    if shape is not None or offset != 0:
        raise ValueError("a shape and an offset describe a raw file, which needs a dtype too")
    return _open(folders.file_in(file) if file.is_dir() else file, Scratch(), is_shard=False)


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
        return _open_raw(path, Layout(dtype, shape, raw_offset), version, trusts_copies)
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


def _open_raw(
    path: Path, layout: Layout, version: Version | None = None, trusts_copies: bool = False
) -> LazyArray:
    if path.is_dir():
        message = "a dtype describes one raw file; name the file, or leave out the dtype"
        raise IsADirectoryError(errno.EISDIR, message, str(path))
    with open_stream(path) as stream, reporting(path):
        handle = Handle(stream, path)
        if version is not None:
            version.check(handle.version(), path, trusts_copies)
        return raw.read_array(handle, layout)


def _open(path: Path, scratch: Scratch, is_shard: bool) -> LazyArray | Archive:
    with open_stream(path) as stream:
        handle = Handle(stream, path)
        if is_shard:
            handle.join_pool()
        try:
            with reporting(path):
                if signatures.is_npy(handle.start):
                    return LazyArray(handle, None, npy.read_header(stream))
                return _read_archive(stream, handle, scratch, is_shard)
        except ValueError as error:
            if is_shard or signatures.describe_certain(handle.start, path):
                raise
            raise ValueError(f"{error}; if it is a raw file, give its dtype") from error.__cause__


def _read_archive(stream: BinaryIO, handle: Handle, scratch: Scratch, is_shard: bool) -> Archive:
    start = handle.start
    if signatures.may_be_safetensors(start):
        return safetensors.read_archive(stream, handle)
    if signatures.may_be_zip(start):
        from slicekit._files import npz  # zipfile would double the time of importing slicekit.

        return npz.read_archive(handle, scratch)
    if not is_shard and signatures.may_be_json(start):
        return shards.read_archive(stream, handle, functools.partial(_open_shard, scratch))
    if not start:
        raise ValueError("it is empty")
    kinds = ".safetensors" if is_shard else ".npy, .npz, .safetensors or an index.json"
    raise ValueError(foreign.describe_file(start) or f"it is damaged, or is not {kinds}")


def _open_shard(scratch: Scratch, path: Path) -> Archive:
    shard = _open(path, scratch, is_shard=True)
    if not isinstance(shard, Archive):
        raise ValueError(f"the shard {str(path)!r} has no named arrays")
    return shard
