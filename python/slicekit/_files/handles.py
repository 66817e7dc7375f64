"""The descriptors of open files."""

import collections
import functools
import os
import resource
import weakref
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from slicekit import _core
from slicekit._files.layouts import Layout
from slicekit._files.versions import Version, changed, stamp_of

_SNIFFED_BYTES = 4096


class _Open(NamedTuple):
    file: _core._File
    arrays: dict[object, _core._FileArray]


class Handle:
    """One version of a file, which all the arrays in it share."""

    def __init__(self, stream: BinaryIO, path: Path) -> None:
        self.path, self._is_pooled = path, False
        self._open: _Open | None = _Open(_engine_file(stream, path), {})
        self.start = os.pread(stream.fileno(), _SNIFFED_BYTES, 0)
        self._version = Version(stamp_of(stream.fileno()), zlib.crc32(self.start))

    def file(self) -> _core._File:
        return (self._open or self._reopen()).file

    def elements(self, name: str | None, layout: Layout) -> Callable[[], _core._FileArray]:
        """Raises at once if the file is too short for the layout."""
        array = self._array(name, layout)
        return functools.partial(self._array, name, layout) if self._is_pooled else lambda: array

    def _array(self, name: str | None, layout: Layout) -> _core._FileArray:
        file, arrays = self._open or self._reopen()
        return arrays.get(name) or arrays.setdefault(name, layout.in_file(file))

    def version(self) -> Version:
        """Linking or renaming an open file gives the same contents a new stamp."""
        if opened := self._open:
            stamp = stamp_of(opened.file.fileno())
            if not opened.file.has_changed():
                self._version = self._version._replace(stamp=stamp)
        return self._version

    def set_contents(self, digest: bytes) -> None:
        self._version = self._version._replace(contents=digest)

    def join_pool(self) -> None:
        """Let the file be closed when many are open, and be opened again when it is needed."""
        self._is_pooled = True
        _pool[weakref.ref(self, _leave_pool)] = None
        while len(_pool) > max(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4, 1):
            if oldest := _pool.popitem(last=False)[0]():
                oldest._release()

    def _release(self) -> None:
        """A read that is under way keeps the descriptor until it ends."""
        self.version()
        self._open = None

    def _reopen(self) -> _Open:
        with open_stream(self.path) as stream:
            opened = _Open(_engine_file(stream, self.path), {})
            if stamp_of(stream.fileno()) != self._version.stamp:
                raise changed(self.path)
        self._open = opened
        self.join_pool()
        return opened


_pool: collections.OrderedDict[weakref.ref[Handle], None] = collections.OrderedDict()
"""The handles that may be closed, oldest first. Each step on it is atomic, so it needs no lock."""


def _leave_pool(handle: weakref.ref[Handle]) -> None:
    _pool.pop(handle, None)


def open_stream(path: Path) -> BinaryIO:
    """Opening a pipe would otherwise wait for a writer."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def _engine_file(stream: BinaryIO, path: Path) -> _core._File:
    return _core._File(stream.fileno(), repr(str(path)))
