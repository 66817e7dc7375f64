"""NumPy's .npz format: a zip file of .npy files."""

import contextlib
import dataclasses
import functools
import io
import os
import shutil
import struct
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from slicekit import _core
from slicekit._files import npy
from slicekit._files.arrays import Archive, Layout, LazyArray, engine_file, lazy_array
from slicekit._files.damage import NO_ROOM, reporting

_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of two fields that follow it.


def read_archive(stream: BinaryIO, path: Path) -> Archive:
    members = _Members(stream, path)
    entries = members.zip.infolist()
    if any(entry.filename.endswith("data.pkl") for entry in entries):
        raise ValueError("it is a pickled PyTorch file, which is refused because it can run code")
    arrays = [entry for entry in entries if _is_array(entry.filename)]
    if entries and not arrays:
        raise ValueError("it is a zip file with no .npy file in it")
    return Archive(path, {e.filename[:-4]: functools.partial(members.open, e) for e in arrays})


def _is_array(name: str) -> bool:
    """macOS adds a twin of each file that it zips."""
    return name.lower().endswith(".npy") and not name.startswith("__MACOSX/")


class _Members:
    def __init__(self, stream: BinaryIO, path: Path) -> None:
        self.path, self.file = path, engine_file(stream, path)
        self.reader = _PositionalReader(stream.fileno())
        self.zip = zipfile.ZipFile(self.reader)
        self.inflated: dict[zipfile.ZipInfo, _core._FileArray] = {}
        self.locks: dict[int, threading.Lock] = {}

    def open(self, entry: zipfile.ZipInfo) -> LazyArray:
        name = entry.filename[:-4]
        with reporting(self.path, name), self.zip.open(entry) as member:
            layout = npy.read_header(member)
            is_stored = entry.compress_type == zipfile.ZIP_STORED
            size = min(entry.file_size, entry.compress_size) if is_stored else entry.file_size
            if layout.offset + layout.nbytes > size:
                raise ValueError(
                    f"it is truncated: its {size} bytes are too few for {layout.shape}"
                )
            if not is_stored:
                return LazyArray(self.path, name, layout, lambda: self._inflate(entry, layout))
            placed = dataclasses.replace(layout, offset=self._start_of(entry) + layout.offset)
            return lazy_array(self.path, name, placed, self.file)

    def _start_of(self, entry: zipfile.ZipInfo) -> int:
        header = os.pread(self.reader.descriptor, _LOCAL_HEADER.size, entry.header_offset)
        return entry.header_offset + len(header) + int(sum(_LOCAL_HEADER.unpack(header)))

    def _inflate(self, entry: zipfile.ZipInfo, layout: Layout) -> _core._FileArray:
        """A compressed stream has no ranges, so it is unpacked, once, into a file with no name."""
        # A fork must not inherit a lock that is held.
        with self.locks.setdefault(os.getpid(), threading.Lock()):
            if entry not in self.inflated:
                with reporting(self.path, entry.filename[:-4]), _temporary_file() as plain:
                    with self.zip.open(entry) as member:
                        shutil.copyfileobj(member, plain, 1 << 20)
                    plain.flush()
                    self.inflated[entry] = layout.in_file(engine_file(plain, self.path))
            return self.inflated[entry]


@contextlib.contextmanager
def _temporary_file() -> Iterator[BinaryIO]:
    try:
        with tempfile.TemporaryFile() as stream:
            yield stream
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        message = f"{error.strerror}, while unpacking into the folder that TMPDIR sets"
        raise OSError(error.errno, message, tempfile.gettempdir()) from error


class _PositionalReader(io.RawIOBase):
    """Forked processes share a descriptor's position, so this keeps its own."""

    descriptor = -1

    def __init__(self, descriptor: int) -> None:
        self.descriptor, self.position = os.dup(descriptor), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self.position, os.fstat(self.descriptor).st_size)[whence]
        if position < 0:
            raise OSError("it is truncated or damaged")
        self.position = position
        return position

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self.descriptor, [buffer], self.position)
        self.position += count
        return count

    def close(self) -> None:
        if not self.closed and self.descriptor >= 0:
            os.close(self.descriptor)
        super().close()
