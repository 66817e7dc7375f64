"""`get` into an array that only `set` knows how to write."""

from typing import Any

from slicekit import _core


def get(x: Any, index: object, *, out: Any, **options: Any) -> Any:
    if not _core._is_array(out):
        _core.get(0, ..., out=out)  # It raises the error that any other call would.
    result = _core.get(x, index, **options)
    # Symbolic lengths are compared by their framework, and read only to be reported.
    shapes = [(), ()] if out.shape == result.shape else [out.shape, result.shape]
    _core._check_out(out.dtype, shapes[0], result.dtype, shapes[1])
    _core.set(out, ..., result)
    return out
