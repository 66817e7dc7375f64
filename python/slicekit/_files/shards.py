"""A checkpoint's index.json, whose `weight_map` gives the file of each tensor."""

import functools
import os
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from slicekit._files.arrays import Archive, LazyArray
from slicekit._files.damage import LONGEST_JSON, json_object

_MOST_OPEN = 64  # Each shard that is open takes a descriptor.


def read_archive(stream: BinaryIO, path: Path, open_shard: Callable[[Path], Archive]) -> Archive:
    """A shard is opened when it is first needed, because a machine may hold only its own."""
    if (size := os.fstat(stream.fileno()).st_size) > LONGEST_JSON:
        raise ValueError(f"it has {size} bytes, but the limit for an index is {LONGEST_JSON}")
    index = json_object(stream.read(), "it")
    shards, metadata = index.get("weight_map"), index.get("metadata")
    if not isinstance(shards, dict):
        raise ValueError("it is JSON, but has no weight_map as a checkpoint's index does")
    opened = functools.lru_cache(_MOST_OPEN)(open_shard)

    def open_tensor(name: str, shard: Path) -> LazyArray:
        if name not in opened(shard):
            raise ValueError(f"{str(shard)!r} lacks the tensor {name!r} that its index lists")
        return opened(shard)[name]

    members = {
        name: functools.partial(open_tensor, name, path.parent / _checked_name(shard))
        for name, shard in shards.items()
    }
    return Archive(path, members, metadata if isinstance(metadata, dict) else None)


def _checked_name(shard: object) -> str:
    if not isinstance(shard, str) or not shard or "\0" in shard:
        raise ValueError(f"{shard!r} is not the name of a shard")
    parts = PureWindowsPath(shard)  # It knows both kinds of slash, and drives.
    if parts.anchor or ".." in parts.parts:
        raise ValueError(
            f"the shard {shard!r} is refused, because it is outside the index's folder"
        )
    return shard
