"""The operators that read. Each takes PyTorch's own kernel, and then its schema's arguments."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from slicekit import _core
from slicekit._frameworks.torch.aten.tensors import (
    NO_GAIN,
    POSITIONS,
    at,
    axis_of,
    corner,
    element,
    in_memory_order,
    laid_out_as,
    positions,
    read,
    require,
    view,
)
from slicekit._index import Along, Window

Kernel = Callable[..., Any]


def items_of(indices: Sequence[Any]) -> tuple[Any, ...]:
    """ATen's list of index arrays and masks has NumPy's rules, with None for a whole axis."""
    arrays = [i for i in indices if i is not None]
    require(arrays)
    require(all(i.ndim for i in arrays if i.dtype is torch.bool), "a mask with no axes")
    return tuple(slice(None) if i is None else view(i, *POSITIONS, torch.bool) for i in indices)


def index(original: Kernel, x: Any, indices: Sequence[Any]) -> Any:
    source, items = view(x), items_of(indices)
    shape = _core.shape(source.shape, _unread(items))
    require(all(shape), "no elements")
    is_plain = all(t is None or t.is_contiguous() for t in (x, *indices)) and 1 not in shape
    result = x.new_empty(shape) if is_plain else _result_of_index(original, x, indices, shape)
    return read(source, items, result)


def _unread(items: Sequence[Any]) -> tuple[Any, ...]:
    """The read checks the positions itself, so its shape is found without them."""
    return tuple(
        item if isinstance(item, slice) or item.dtype == bool else _core.Spec(item.shape, "int64")
        for item in items
    )


def _result_of_index(original: Kernel, x: Any, indices: Sequence[Any], shape: Any) -> Any:
    """Its strides follow those of x and of the index arrays."""
    samples = []
    for i in indices:
        if i is None or i.dtype is not torch.bool:
            samples.append(i if i is None else corner(i))
        else:
            samples += [torch.zeros(2, dtype=torch.int64, device="cpu")] * i.ndim
    indexed = [axis for axis, sample in enumerate(samples) if sample is not None]
    sample = original(corner(x, indexed), samples)
    require([min(n, 2) for n in shape] == list(sample.shape), NO_GAIN)
    require(any(samples[axis].numel() > 1 for axis in indexed), NO_GAIN)
    return laid_out_as(sample, shape)


def index_select(_: Kernel, x: Any, dim: int, index: Any) -> Any:
    source = view(x)
    axis = axis_of(dim, source)
    require(index.ndim == 1)
    rows = positions(index, source.shape[axis])
    shape = (*source.shape[:axis], len(rows), *source.shape[axis + 1 :])
    return read(source, at(axis, rows), x.new_empty(shape), mode="clip")


def gather(_: Kernel, x: Any, dim: int, index: Any, *, sparse_grad: bool = False) -> Any:
    source = view(x)
    axis = axis_of(dim, source)
    along = Along(positions(index, source.shape[axis]), axis, crop=True)
    return read(source, along, x.new_empty(index.shape), mode="clip")


def masked_select(_: Kernel, x: Any, mask: Any) -> Any:
    source, truths = np.broadcast_arrays(view(x), view(mask, torch.bool))
    require(source.ndim, "no axes")
    shape = _core.shape(source.shape, truths)
    require(all(shape), "no elements")
    return read(source, truths, x.new_empty(shape))


def flip(_: Kernel, x: Any, dims: Sequence[int]) -> Any:
    source = view(x)
    axes = {axis_of(dim, source) for dim in dims}
    require(len(axes) == len(dims))
    steps = [-1 if axis in axes else 1 for axis in range(source.ndim)]
    return read(source, tuple(slice(None, None, step) for step in steps), torch.empty_like(x))


def clone(_: Kernel, x: Any, *, memory_format: Any = None) -> Any:
    source = view(x)
    result = torch.empty_like(x, memory_format=memory_format or torch.preserve_format)
    require(result.stride() != x.stride(), NO_GAIN)
    return read(source, (), result)


def padding(shape: Sequence[int], pad: Sequence[int]) -> tuple[list[Any], list[int]]:
    """The index that pads, and the shape that it gives. `pad` begins with the last axis."""
    require(len(pad) % 2 == 0 and len(pad) <= 2 * len(shape))
    require(min(pad, default=0) >= 0 < max(pad, default=0), "a pad that crops, or none")
    items: list[Any] = [slice(None)] * len(shape)
    padded = list(shape)
    for axis, before, after in zip(range(-1, -len(pad), -1), pad[::2], pad[1::2], strict=False):
        padded[axis] += before + after
        items[axis] = Window(-before, padded[axis]) if before or after else slice(None)
    return items, padded


def require_foldable(mode: str, shape: Sequence[int], pad: Sequence[int]) -> None:
    """PyTorch mirrors only once, where the engine would go on."""
    require(mode != "reflect" or all(n < shape[-1 - i // 2] for i, n in enumerate(pad)))


def constant_pad(original: Kernel, x: Any, pad: Sequence[int], value: Any = 0) -> Any:
    return _padded(original, x, pad, mode="drop", fill=element(value, x))


def folded_pad(mode: str, original: Kernel, x: Any, pad: Sequence[int]) -> Any:
    require_foldable(mode, x.shape, pad)
    return _padded(original, x, pad, mode=mode)


def _padded(original: Kernel, x: Any, pad: Sequence[int], **options: Any) -> Any:
    source = view(x)
    items, shape = padding(source.shape, pad)
    sample = original(corner(x), [min(n, 1) for n in pad])
    result = laid_out_as(sample, shape)
    out, index, source = in_memory_order(result, items, source)
    _core.get(source, index, out=out, **options)
    return result
