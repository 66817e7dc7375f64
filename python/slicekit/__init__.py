"""Reads and updates parts of anybody's arrays, by NumPy's rules and near the speed of memory."""

from slicekit._core import (
    __version__,
    embed,
    explain,
    format_index,
    get,
    get_num_threads,
    parse_index,
    release_memory,
    set,
    set_num_threads,
    shape,
    updated,
)
from slicekit._index import Window, s, window

__all__ = [
    "Window",
    "__version__",
    "embed",
    "explain",
    "format_index",
    "get",
    "get_num_threads",
    "parse_index",
    "release_memory",
    "s",
    "set",
    "set_num_threads",
    "shape",
    "updated",
    "window",
]
