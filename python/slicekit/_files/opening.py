"""Finds a file's format from its first bytes, because caches store files without their suffix."""

import builtins
import os
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from slicekit._files import npy, safetensors, shards
from slicekit._files.arrays import Archive, LazyArray, engine_file, lazy_array
from slicekit._files.damage import reporting

_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
_OTHER_FORMATS = {
    b"\x80": "it is a pickle, which is refused because it can run code",
    b"version https://git-lfs": "it is a Git LFS pointer; run `git lfs pull` to fetch the file",
}


def open(path: str | bytes | os.PathLike[Any]) -> Any:
    """Open a file of arrays, and read nothing but its header.

    A .npy file gives a `LazyArray`. A .npz file, a .safetensors file or the index.json of a sharded
    checkpoint gives an `Archive`, which maps names to them.
    """
    return _open(Path(os.fsdecode(path)).absolute(), may_be_index=True)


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


def reopen(path: Path, name: str | None, shape: tuple[int, ...], dtype: np.dtype[Any]) -> LazyArray:
    """The array that another process had."""
    opened = open(path)
    array = opened.get(name or "") if isinstance(opened, Archive) else opened
    if array is None or (array.name, array.shape, array.dtype) != (name, shape, dtype):
        raise ValueError(f"{str(path)!r} has changed: it had an array of shape {shape} and {dtype}")
    assert isinstance(array, LazyArray)
    return array


def _open(path: Path, may_be_index: bool) -> LazyArray | Archive:
    with builtins.open(path, "rb", opener=_without_waiting) as stream, reporting(path):
        file = engine_file(stream, path)
        start = os.pread(stream.fileno(), 256, 0)
        if start.startswith(npy.MAGIC):
            return lazy_array(path, None, npy.read_header(stream), file)
        return _read_archive(stream, path, start, may_be_index)


def _read_archive(stream: BinaryIO, path: Path, start: bytes, may_be_index: bool) -> Archive:
    if safetensors.is_safetensors(start):
        return safetensors.read_archive(stream, path)
    if start.startswith(_ZIP_MAGICS):
        from slicekit._files import npz  # zipfile would double the time of importing slicekit.

        return npz.read_archive(stream, path)
    # Before the brace there may be a byte order mark, and the zeros of UTF-16.
    if may_be_index and start.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith(b"{"):
        return shards.read_archive(stream, path, _open_shard)
    for magic, reason in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise ValueError(reason)
    kinds = ".npy, .npz, .safetensors or an index.json" if may_be_index else ".safetensors"
    raise ValueError(f"it is damaged, or is not {kinds}" if start else "it is empty")


def _open_shard(path: Path) -> Archive:
    shard = _open(path, may_be_index=False)
    if not isinstance(shard, Archive):
        raise ValueError(f"the shard {str(path)!r} has no named arrays")
    return shard


def _without_waiting(path: str, flags: int) -> int:
    """Opening a pipe would wait for a writer."""
    return os.open(path, flags | os.O_NONBLOCK)
