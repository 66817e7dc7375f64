"""Finds a file's format from its first bytes, because caches store files without their suffix."""

import copyreg
import errno
import functools
import os
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from slicekit._files import foreign, npy, safetensors, shards
from slicekit._files.arrays import Archive, LazyArray
from slicekit._files.damage import reporting
from slicekit._files.handles import Handle, open_stream
from slicekit._files.scratch import Scratch
from slicekit._files.versions import Stamp, Version

_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")


def open(path: str | bytes | os.PathLike[Any]) -> Any:
    """Open a file of arrays, and read nothing but its header.

    Args:
        path: A .npy, .npz or .safetensors file, or the index.json of a sharded checkpoint. The
            format is told from the first bytes, not from the suffix.

    Returns:
        A `LazyArray` for a .npy file. For the others, an `Archive`, which maps names to those.

    Raises:
        OSError: The file cannot be opened or read.
        ValueError: The file is damaged, holds pickled objects, or is of another format.

    Example:
        >>> np.save("tokens.npy", np.arange(1000))
        >>> sk.open("tokens.npy")[-3:]
        array([997, 998, 999])
    """
    file = Path(os.fsdecode(path)).absolute()
    try:
        return _open(file, Scratch(), is_shard=False)
    except IsADirectoryError:
        if not foreign.is_zarr(os.listdir(file)):
            raise
        raise IsADirectoryError(errno.EISDIR, foreign.ZARR, str(file)) from None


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
) -> LazyArray:
    """The array that another process had. Stored pickles name this, and some have no version."""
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


copyreg.pickle(LazyArray, lambda a: (reopen, (a.path, a.name, a.shape, a.dtype, a._version())))
copyreg.pickle(Archive, lambda a: (reopen_archive, (a.path, a._version(), dict(a._shards))))


def _open(path: Path, scratch: Scratch, is_shard: bool) -> LazyArray | Archive:
    with open_stream(path) as stream, reporting(path):
        handle = Handle(stream, path)
        if is_shard:
            handle.join_pool()
        if handle.start.startswith(npy.MAGIC):
            return LazyArray(handle, None, npy.read_header(stream))
        return _read_archive(stream, handle, scratch, is_shard)


def _read_archive(stream: BinaryIO, handle: Handle, scratch: Scratch, is_shard: bool) -> Archive:
    start = handle.start
    # GGUF's number of tensors can look like the brace that begins a header.
    if safetensors.is_safetensors(start) and not start.startswith(foreign.GGUF):
        return safetensors.read_archive(stream, handle)
    if start.startswith(_ZIP_MAGICS):
        from slicekit._files import npz  # zipfile would double the time of importing slicekit.

        return npz.read_archive(handle, scratch)
    # Before the brace there may be a byte order mark, and the zeros of UTF-16.
    if not is_shard and start.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith(b"{"):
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
