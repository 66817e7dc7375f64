"""NumPy's .npz format: a zip file of .npy files."""

import functools
import hashlib
import io
import os
import struct
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from slicekit import _core
from slicekit._files import foreign, npy
from slicekit._files.arrays import Archive, LazyArray
from slicekit._files.damage import reporting
from slicekit._files.handles import Handle
from slicekit._files.layouts import Layout
from slicekit._files.scratch import Scratch
from slicekit._files.stages import stage

_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of two fields that follow it.

_BLOCK_BYTES = 64 << 10
"""Little enough that even bzip2 soon lets a signal through."""


def read_archive(handle: Handle, scratch: Scratch) -> Archive:
    members = _Members(handle, scratch)
    entries = {entry.filename: entry for entry in members.zip().infolist()}
    arrays = {name: entry for name, entry in entries.items() if members.is_array(entry)}
    if entries and not arrays:
        raise ValueError(foreign.describe_zip(list(entries)))
    checksums = [(name, entry.file_size, entry.CRC) for name, entry in arrays.items()]
    handle.set_contents(hashlib.sha256(ascii(checksums).encode()).digest())
    named = _by_short_name(arrays).items()
    return Archive(handle, {name: functools.partial(members.open, name, e) for name, e in named})


def _has_suffix(name: str) -> bool:
    return name.lower().endswith(".npy")


def _by_short_name(arrays: dict[str, zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    """A member keeps its suffix only where another would otherwise have the same name."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for name in sorted(arrays, key=lambda name: (len(name), not name.endswith(".npy"))):
        names[name] = name[:-4] if _has_suffix(name) and name[:-4] not in taken else name
        taken.add(names[name])
    return {names[name]: entry for name, entry in arrays.items()}


class _Members:
    def __init__(self, handle: Handle, scratch: Scratch) -> None:
        self.handle, self.scratch = handle, scratch
        self.zips: dict[int, zipfile.ZipFile] = {}
        self.verified: set[zipfile.ZipInfo] = set()

    def zip(self) -> zipfile.ZipFile:
        """A ZipFile has a lock, which a fork must not inherit while it is held."""
        if os.getpid() not in self.zips:
            self.zips[os.getpid()] = zipfile.ZipFile(_PositionalReader(self.handle))
        return self.zips[os.getpid()]

    def is_array(self, entry: zipfile.ZipInfo) -> bool:
        """A member that may be a damaged array counts, so that asking for it names the cause."""
        if entry.filename.startswith("__MACOSX/"):  # macOS adds a twin of each file that it zips.
            return False
        if _has_suffix(entry.filename):
            return True
        try:
            with reporting(self.handle.path), self.stream(entry) as member:
                return member.read(len(npy.MAGIC)) == npy.MAGIC
        except ValueError:
            return True

    def open(self, name: str, entry: zipfile.ZipInfo) -> LazyArray:
        with reporting(self.handle.path, name), self.stream(entry) as member:
            layout = npy.read_header(member)
            is_stored = entry.compress_type == zipfile.ZIP_STORED
            size = min(entry.file_size, entry.compress_size) if is_stored else entry.file_size
            if layout.offset + layout.nbytes > size:
                raise ValueError(
                    f"it is truncated: its {size} bytes are too few for {layout.shape}"
                )
            if not is_stored:
                unpacked = functools.partial(self.unpacked, name, entry, layout)
                return LazyArray(self.handle, name, layout, unpacked)
            verify = functools.partial(self.verify, name, entry)
            placed = layout.moved_by(self.start_of(entry))
            return LazyArray(self.handle, name, placed, verify=verify)

    def stream(self, entry: zipfile.ZipInfo) -> IO[bytes]:
        self.handle.file().check()
        return self.zip().open(entry)

    def start_of(self, entry: zipfile.ZipInfo) -> int:
        file = self.handle.file()
        header = os.pread(file.fileno(), _LOCAL_HEADER.size, entry.header_offset)
        return entry.header_offset + len(header) + int(sum(_LOCAL_HEADER.unpack(header)))

    def blocks(self, entry: zipfile.ZipInfo, activity: str) -> Iterator[bytes]:
        """zipfile compares the checksum when it reaches the end."""
        with stage(activity, entry.file_size) as progress, self.stream(entry) as member:
            while block := member.read(_BLOCK_BYTES):
                progress.done += len(block)
                yield block

    def unpacked(self, name: str, entry: zipfile.ZipInfo, layout: Layout) -> _core._FileArray:
        self.handle.file().check()
        if known := self.scratch.arrays.get(entry):
            return known
        with reporting(self.handle.path, name):
            return self.scratch.array(entry, layout, lambda: self.blocks(entry, "unpacking"))

    def verify(self, name: str, entry: zipfile.ZipInfo) -> None:
        if entry not in self.verified:
            with reporting(self.handle.path, name):
                for _ in self.blocks(entry, "verifying"):
                    pass
            self.verified.add(entry)


class _PositionalReader(io.RawIOBase):
    """Forked processes share a descriptor's position, so this keeps its own."""

    def __init__(self, handle: Handle) -> None:
        self.handle, self.position = handle, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset += self.handle.version().stamp.size
        position = offset + (self.position if whence == os.SEEK_CUR else 0)
        if position < 0:
            raise OSError("it is truncated or damaged")
        self.position = position
        return position

    def readinto(self, buffer: Any) -> int:
        file = self.handle.file()  # The descriptor stays open for as long as this name lives.
        count = os.preadv(file.fileno(), [buffer], self.position)
        self.position += count
        return count
