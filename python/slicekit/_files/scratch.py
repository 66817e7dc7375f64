"""Room for unpacked arrays, because a compressed stream has no ranges to read."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

from slicekit import _core
from slicekit._files.damage import NO_ROOM
from slicekit._files.layouts import Layout


class Scratch:
    """Any number of arrays, one after another in a temporary file with no name.

    A forked process reads what its parent had unpacked, but must neither append to the same file
    nor wait for a lock that was held. So each process has a file and a lock of its own.
    """

    def __init__(self) -> None:
        self.arrays: dict[object, _core._FileArray] = {}
        self._files: dict[int, _core._File] = {}
        self._locks: dict[int, AbstractContextManager[bool]] = {}

    def array(
        self, key: object, layout: Layout, unpack: Callable[[], Iterable[bytes]]
    ) -> _core._FileArray:
        """`unpack` is called only the first time that `key` is asked for."""
        import threading  # Only a compressed array needs it.

        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if key not in self.arrays:
                self.arrays[key] = self._append(layout, unpack())
            return self.arrays[key]

    def _append(self, layout: Layout, blocks: Iterable[bytes]) -> _core._FileArray:
        import tempfile  # It is slow to import, and most files never need it.

        try:
            if os.getpid() not in self._files:
                with tempfile.TemporaryFile() as stream:
                    file = _core._File.growing(stream.fileno(), "its unpacked copy")
                self._files[os.getpid()] = file
            return _append_to(self._files[os.getpid()], layout, blocks)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            message = f"{error.strerror}, while unpacking into the folder that TMPDIR sets"
            raise OSError(error.errno, message, tempfile.gettempdir()) from error


def _append_to(file: _core._File, layout: Layout, blocks: Iterable[bytes]) -> _core._FileArray:
    start = end = os.fstat(file.fileno()).st_size
    try:
        for block in blocks:
            while block:
                written = os.pwrite(file.fileno(), block, end)
                block, end = block[written:], end + written
        return layout.moved_by(start).in_file(file)
    except BaseException:
        os.ftruncate(file.fileno(), start)
        raise
