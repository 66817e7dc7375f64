"""Finds a file's format from its first bytes, because caches store files without their suffix.

Each format's module is imported when a file needs it, because the command's small jobs are mostly
imports.
"""

import errno
import functools
from pathlib import Path
from typing import Any, BinaryIO

from slicekit._files import foreign, npy, raw, signatures
from slicekit._files.arrays import Archive, LazyArray
from slicekit._files.damage import reporting
from slicekit._files.handles import Handle, open_stream
from slicekit._files.scratch import Scratch
from slicekit._files.versions import Version


def open_by_header(name: str) -> LazyArray | Archive:
    path = Path(name).absolute()
    if path.is_dir():
        from slicekit._files import folders

        path = folders.file_in(path)
    return _open(path, Scratch(), is_shard=False)


def open_raw(
    name: str | Path,
    dtype: Any,
    shape: Any,
    offset: Any,
    version: Version | None = None,
    trusts_copies: bool = False,
) -> LazyArray:
    """A file that is not of `version` is reported as changed, even if its size no longer fits."""
    path, layout = Path(name).absolute(), raw.layout_for(dtype, shape, offset)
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
        from slicekit._files import safetensors

        return safetensors.read_archive(stream, handle)
    if signatures.may_be_zip(start):
        from slicekit._files import npz

        return npz.read_archive(handle, scratch)
    if not is_shard and signatures.may_be_json(start):
        from slicekit._files import shards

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
