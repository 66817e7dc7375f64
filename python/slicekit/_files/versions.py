"""Tells a file from another that has taken its path, on any machine that sees the same one."""

import os
from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    """What the file system says of a file, but for the device, which each machine numbers itself.

    Size and time of modification are easily equal, and an inode is used again once its file is
    deleted. No program can set the time of the last change of status.
    """

    size: int
    modified: int
    inode: int
    status_changed: int


def stamp_of(file: Path | int) -> Stamp:
    status = os.stat(file)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ino, status.st_ctime_ns)


class Version(NamedTuple):
    stamp: Stamp
    start: int
    """A checksum of the first bytes, for file systems whose stamps say little."""
    contents: bytes | None = None
    """A digest of all the arrays, if the format records their checksums."""

    def check(self, found: "Version", path: Path, trusts_copies: bool = False) -> None:
        """Raise unless `found` is certain to hold the same arrays, or is trusted to."""
        if self.contents is not None:
            is_same = found.contents == self.contents
        else:
            fields = slice(2 if trusts_copies else None)
            is_same = (found.stamp[fields], found.start) == (self.stamp[fields], self.start)
        if not is_same:
            raise changed(path)


def changed(path: Path) -> ValueError:
    return ValueError(
        f"{str(path)!r} has changed since it was opened, or is another file or a copy; "
        "open it again"
    )
