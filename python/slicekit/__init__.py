"""Reads and updates parts of anybody's arrays, by NumPy's rules and near the speed of memory.

Four verbs do the work: `get` reads, `set` writes in place, `updated` writes into a copy, and
`embed` adds into zeros. The examples in every docstring assume `import numpy as np, slicekit as
sk`.

Example:
    >>> sk.get(np.arange(6), sk.s[::-2])
    array([5, 3, 1])
"""

from slicekit import _startup  # noqa: F401  # isort: skip
from slicekit import mindspore, oneflow, onnx, paddle, tf, xla
from slicekit._core import (
    ChainedAssignmentError,
    PositionError,
    Program,
    Spec,
    Tensor,
    TensorArray,
    __version__,
    concat,
    explain,
    format_index,
    get_num_threads,
    grad,
    parse_index,
    release_memory,
    set_cache_limit,
    set_num_threads,
    shape,
    stack,
    trace,
)
from slicekit._fallbacks import protocols as _protocols
from slicekit._files.arrays import Archive, LazyArray
from slicekit._files.opening import open
from slicekit._index import Along, Outer, Segments, Window, along, outer, s, segments, window
from slicekit._parts import Part, part
from slicekit._verbs import embed, get, set, updated

_protocols.add_to_tensor()

__all__ = [
    "Along",
    "Archive",
    "ChainedAssignmentError",
    "LazyArray",
    "Outer",
    "Part",
    "PositionError",
    "Program",
    "Segments",
    "Spec",
    "Tensor",
    "TensorArray",
    "Window",
    "__version__",
    "along",
    "concat",
    "embed",
    "explain",
    "format_index",
    "get",
    "get_num_threads",
    "grad",
    "mindspore",
    "oneflow",
    "onnx",
    "open",
    "outer",
    "paddle",
    "parse_index",
    "part",
    "release_memory",
    "s",
    "segments",
    "set",
    "set_cache_limit",
    "set_num_threads",
    "shape",
    "stack",
    "tf",
    "trace",
    "updated",
    "window",
    "xla",
]
