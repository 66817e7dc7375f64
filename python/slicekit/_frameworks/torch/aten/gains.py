"""Which calls are worth taking. Each function takes the arguments of an operator's schema.

PyTorch copies long runs at the speed of memory. There the engine gains only on results that are too
large for the caches, which it writes past them, and on huge pages.
bench/operators.py has the times.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch

_SHORT_BYTES = 64
_HUGE_BYTES = 32 * 2**20


def elements(x: Any, *_: Any) -> Any:
    """This and the next few say about how many elements a call moves. They must be quick."""
    return x.numel()


def indexed(x: Any, indices: Sequence[Any], *_: Any) -> Any:
    size, count = x.numel(), 1
    for length, index in zip(x.shape, indices, strict=False):
        if index is not None:
            if index.dtype is torch.bool:
                return x.numel()
            size //= length
            count *= index.numel()
    return size * count


def rows(x: Any, dim: int, index: Any, *_: Any) -> Any:
    return x.numel() // x.shape[dim] * index.numel()


def entries(x: Any, dim: int, index: Any, *_: Any) -> Any:
    return index.numel()


def spread(gradient: Any, shape: Sequence[int], *_: Any) -> Any:
    return math.prod(shape)


def table(gradient: Any, indices: Any, count: int, *_: Any) -> Any:
    return gradient.numel() + count * gradient.shape[-1]


def always(*_: Any, **__: Any) -> bool:
    """This and the rest say whether a call that is not small is faster."""
    return True


def _copies_faster(x: Any, count: int, run: int) -> bool:
    return bool(run * x.element_size() < _SHORT_BYTES or count * x.element_size() >= _HUGE_BYTES)


def _innermost(x: Any) -> int:
    """The axis along which the elements lie closest."""
    return min(range(x.ndim), key=lambda i: x.stride(i) if x.shape[i] > 1 else math.inf)


def in_rows(x: Any, dim: int, index: Any) -> bool:
    run = math.prod(x.shape[dim % x.ndim + 1 :]) if x.stride(-1) == 1 else 1
    return _copies_faster(x, rows(x, dim, index), run)


def _is_expanded(index: Any, dim: int) -> bool:
    axes = enumerate(zip(index.shape, index.stride(), strict=True))
    return all(i == dim % index.ndim or n == 1 or stride == 0 for i, (n, stride) in axes)


def in_gather(x: Any, dim: int, index: Any, **_: Any) -> bool:
    if _is_expanded(index, dim):
        return _copies_faster(x, index.numel(), index.numel() // index.shape[dim])
    return in_scatter(x, dim, index, x)


def in_scatter(x: Any, dim: int, index: Any, src: Any, *_: Any, **__: Any) -> bool:
    """Within each contiguous row, PyTorch's loop is as plain as the engine's."""
    return not torch.is_tensor(src) or x.stride(dim) != 1 or _is_expanded(index, dim)


def in_flip(x: Any, dims: Sequence[int]) -> bool:
    axis = _innermost(x)
    if axis in [dim % x.ndim for dim in dims]:
        return bool(x.shape[axis] * x.element_size() < _SHORT_BYTES // 2)
    return _copies_faster(x, x.numel(), _SHORT_BYTES)


def in_clone(x: Any, *, memory_format: Any = None) -> bool:
    is_preserved = memory_format in (None, torch.preserve_format)
    axis = _innermost(x) if is_preserved else -1 if memory_format == torch.contiguous_format else 1
    return _copies_faster(x, x.numel(), x.shape[axis] if x.stride(axis) == 1 else 1)


def in_constant_pad(x: Any, *_: Any) -> bool:
    return _copies_faster(x, x.numel(), _SHORT_BYTES)


def in_folded_pad(x: Any, _: Any) -> bool:
    return _copies_faster(x, x.numel(), x.shape[_innermost(x)])


def in_pad_backward(gradient: Any, x: Any, _: Any) -> bool:
    return bool(x.stride(-1) == 1 or x.shape[_innermost(x)] * x.element_size() < _SHORT_BYTES)


def in_slice_backward(gradient: Any, shape: Sequence[int], *_: Any) -> bool:
    return _copies_faster(gradient, math.prod(shape), _SHORT_BYTES)
