"""Writes a result of any size, a box at a time, to a file that appears only when it is whole."""

import contextlib
import errno
import math
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from slicekit._boxes import Resolved
from slicekit._command import progress
from slicekit._command.pieces import boxes
from slicekit._command.units import in_units
from slicekit._files import npy
from slicekit._files.arrays import LazyArray
from slicekit._files.damage import NO_ROOM

_BOX_BYTES = 16 << 20
_MOST_UNSAVED_BYTES = 256 << 20


def write(array: LazyArray, resolved: Resolved, fill: Any, path: Path, may_replace: bool) -> None:
    header, dtype = _format_for(path, array, resolved.shape)
    total = math.prod(resolved.shape) * dtype.itemsize
    with (
        progress.showing("writing", total) as stage,
        _atomically(path, may_replace, total) as stream,
    ):
        array._verify_for(resolved.shape)
        stream.write(header)
        for box in boxes(resolved.shape, _box_elements(array, total)) if total else ():
            values = np.ascontiguousarray(resolved.part(box).read(array, fill), dtype)
            stream.write(values.reshape(-1).view(np.uint8).data)
            stage.done += values.nbytes
            if stage.done < total:
                _start_saving(stream, values.nbytes)


def _start_saving(stream: BinaryIO, count: int) -> None:
    """Send the last bytes to the disk now. No signal stops an `fsync`, so each must be short."""
    if hasattr(os, "posix_fadvise"):  # macOS has neither this nor `fdatasync`.
        os.posix_fadvise(stream.fileno(), stream.tell() - count, count, os.POSIX_FADV_DONTNEED)
    if stream.tell() % _MOST_UNSAVED_BYTES < count:
        getattr(os, "fdatasync", os.fsync)(stream.fileno())


def _format_for(
    path: Path, array: LazyArray, shape: tuple[int, ...]
) -> tuple[bytes, np.dtype[Any]]:
    if path.suffix.lower() == ".npy":
        return npy.header_for(shape, array.dtype), array.dtype
    if path.suffix.lower() != ".safetensors":
        raise ValueError(f"the output must end in .npy or .safetensors, but is {str(path)!r}")
    from slicekit._files import safetensors  # It imports json, which .npy does without.

    name = array.path.stem if array.name is None else array.name
    return safetensors.header_for(name, shape, array.dtype), array.dtype.newbyteorder("=")


def _box_elements(array: LazyArray, total: int) -> int:
    """A sparse selection takes long for its size, so its boxes are smaller."""
    share = min(max(16 * total / max(array.nbytes, 1), 1 / 64), 1)
    return max(int(_BOX_BYTES * share) // array.dtype.itemsize, 1)


@contextlib.contextmanager
def _atomically(path: Path, may_replace: bool, size: int) -> Iterator[BinaryIO]:
    _check_target(path, may_replace)
    target = Path(os.path.realpath(path))  # A link stays a link.
    partial = target.with_name(f".slicekit-{os.urandom(8).hex()}.partial")
    try:
        disk = os.statvfs(target.parent)
        if size > (free := disk.f_bavail * disk.f_frsize) > 0:
            raise OSError(errno.ENOSPC, f"{in_units(size)} do not fit in the {in_units(free)} free")
        with partial.open("xb") as stream:
            if target.exists():
                partial.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        _check_target(path, may_replace)
        partial.replace(target)
    except OSError as error:
        is_own = str(error.filename) in (str(partial), str(target.parent)) or error.errno in NO_ROOM
        raise OSError(error.errno, error.strerror, path) if is_own else error from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _check_target(path: Path, may_replace: bool) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"{str(path)!r} exists and is not a regular file")
    if os.path.lexists(path) and not may_replace:
        raise ValueError(f"{str(path)!r} exists; use --force to replace it")
