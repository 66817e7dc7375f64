"""Finds the one file that stands for a model's folder. Files there are told by their names."""

import errno
import os
import re
from collections.abc import Collection
from pathlib import Path

from slicekit._files import foreign, shards

_ARRAYS = (".safetensors", ".npz", ".npy")
_PICKLES = (".pt", ".pth", ".ckpt", ".pkl")
_OTHER_WEIGHTS = (*_PICKLES, ".bin", ".h5", ".msgpack")
_INDEX = r"(.*\.)?index(\.\w+)?\.json"
"""A variant, such as fp16, may follow the word."""
_SHARD = r".*-\d+-of-(?!0*1\.)\d+\..*"
"""One of one is the whole model."""
_MOST_LISTED = 8


def file_in(folder: Path) -> Path:
    """Links are not resolved, because a cached index finds its shards beside the link."""
    if foreign.is_zarr(names := os.listdir(folder)):
        raise IsADirectoryError(errno.EISDIR, foreign.ZARR, str(folder))
    names = sorted(name for name in names if not name.startswith("."))
    indices = {name: _shards_of(folder / name) for name in _matching(_INDEX, names)}
    indexed = {shard for own in indices.values() for shard in own or ()}
    files = [name for name in _ending(_ARRAYS, names) if name not in indexed]
    strays = _matching(_SHARD, files)
    candidates = [name for name, own in indices.items() if _is_candidate(folder, own)]
    candidates += [name for name in files if name not in strays]
    if not candidates:
        message = f"the folder {_why_none(folder, names, indices, strays)}"
        raise IsADirectoryError(errno.EISDIR, message, str(folder))
    # The shards of an index that cannot be read only seem to have none.
    if len(choices := candidates + ([] if None in indices.values() else strays)) > 1:
        raise ValueError(
            f"{str(folder)!r} holds {len(choices)} candidates: {_listed(choices, 50)}; "
            "give the path of one"
        )
    return folder / candidates[0]


def _matching(pattern: str, names: list[str]) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]


def _ending(suffixes: tuple[str, ...], names: Collection[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(suffixes)]


def _shards_of(index: Path) -> set[str] | None:
    """None if the index cannot be read."""
    try:
        return shards.names_in(index)
    except (ValueError, OSError):
        return None


def _is_candidate(folder: Path, shard_names: set[str] | None) -> bool:
    """A damaged index counts, so that opening it names the cause."""
    if shard_names is None:
        return True
    is_readable = not _ending(_OTHER_WEIGHTS, shard_names)
    return is_readable and any(os.path.lexists(folder / name) for name in shard_names)


def _why_none(
    folder: Path, names: list[str], indices: dict[str, set[str] | None], strays: list[str]
) -> str:
    if strays:
        return f"holds shards but not their index.json: {_listed(strays)}; open each by its path"
    if pickles := _matching(r"(.*pytorch.*|adapter_model)\.bin", names) + _ending(_PICKLES, names):
        return f"holds {_listed(pickles)}, but pickles are refused because they can run code"
    if bare := [name for name, own in indices.items() if own and _ending(_ARRAYS, own)]:
        return f"holds {_listed(bare)}, but none of the shards"
    if (folder / "snapshots").is_dir():
        paths = [f"snapshots/{name}" for name in sorted(os.listdir(folder / "snapshots"))]
        return f"is a cache; open one of its snapshots: {_listed(paths)}"
    if not names:
        return "is empty"
    held = _listed([name + "/" * (folder / name).is_dir() for name in names])
    advice = "; open a raw file by its own path, with a dtype" * bool(_ending((".bin",), names))
    return f"has no .safetensors, .npz or .npy file and no index of them, only {held}{advice}"


def _listed(names: list[str], most: int = _MOST_LISTED) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest
