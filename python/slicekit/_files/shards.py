"""A checkpoint's index.json, whose `weight_map` gives the file of each tensor."""

import contextlib
import functools
import os
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO

from slicekit._files import foreign
from slicekit._files.arrays import Archive, LazyArray
from slicekit._files.damage import LONGEST_JSON, json_object, reporting
from slicekit._files.handles import Handle, open_stream
from slicekit._files.versions import Stamp, changed, stamp_of


def read_archive(
    stream: BinaryIO, handle: Handle, open_shard: Callable[[Path], Archive]
) -> Archive:
    index = _read_index(stream)
    names, metadata = index.get("weight_map"), index.get("metadata")
    if not isinstance(names, dict):
        if "zarr_format" in index:
            raise ValueError(foreign.ZARR)
        raise ValueError("it is JSON, but has no weight_map as a checkpoint's index does")
    paths = {name: handle.path.parent / _checked_name(shard) for name, shard in names.items()}
    shards = _Shards(handle, set(paths.values()), open_shard)
    members = {name: functools.partial(shards.tensor, name, path) for name, path in paths.items()}
    return Archive(handle, members, metadata if isinstance(metadata, dict) else None, shards.stamps)


def names_in(path: Path) -> set[str]:
    """The shards that an index lists. Other JSON lists none."""
    with open_stream(path) as stream, reporting(path):
        names = _read_index(stream).get("weight_map")
        return set(map(_checked_name, names.values())) if isinstance(names, dict) else set()


def _read_index(stream: BinaryIO) -> dict[str, Any]:
    if (size := os.fstat(stream.fileno()).st_size) > LONGEST_JSON:
        raise ValueError(f"it has {size} bytes, but the limit for an index is {LONGEST_JSON}")
    return json_object(stream.read(), "it")


class _Shards:
    """A shard is opened when it is first needed, because a machine may hold only its own.

    It must then be the file that was there beside the index, or two checkpoints would be mixed.
    """

    def __init__(
        self, index: Handle, paths: set[Path], open_shard: Callable[[Path], Archive]
    ) -> None:
        self.index, self.open_shard = index, open_shard
        self.opened: dict[Path, Archive] = {}
        self.stamps: dict[Path, Stamp] = {}
        for path in sorted(paths):
            with contextlib.suppress(OSError):
                self.stamps[path] = stamp_of(path)
        self._check_index()

    def tensor(self, name: str, path: Path) -> LazyArray:
        if path not in self.opened:
            self.opened.setdefault(path, self._open(path))
        if name not in self.opened[path]:
            raise ValueError(f"{str(path)!r} lacks the tensor {name!r} that its index lists")
        return self.opened[path][name]

    def _open(self, path: Path) -> Archive:
        shard = self.open_shard(path)
        if path not in self.stamps:  # It has arrived since, as in a download.
            self._check_index()
        stamp = shard._version().stamp
        if self.stamps.setdefault(path, stamp) != stamp:
            raise changed(path)
        return shard

    def _check_index(self) -> None:
        if stamp_of(self.index.path) != self.index.version().stamp:
            raise changed(self.index.path)


def _checked_name(shard: object) -> str:
    if not isinstance(shard, str) or not shard or "\0" in shard:
        raise ValueError(f"{shard!r} is not the name of a shard")
    parts = PureWindowsPath(shard)  # It knows both kinds of slash, and drives.
    if parts.anchor or ".." in parts.parts:
        raise ValueError(
            f"the shard {shard!r} is refused, because it is outside the index's folder"
        )
    return shard
