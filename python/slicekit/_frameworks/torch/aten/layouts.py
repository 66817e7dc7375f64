"""The kernels whose result may be laid out in many ways: pads, and lookups in a strided tensor.

Each runs PyTorch's own kernel on a corner of its operands, which takes microseconds, and lays out
the real result as that one. It returns that result, or its reason for leaving the call to PyTorch.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from slicekit import _core
from slicekit._index import Window

# PyTorch pads at the speed of memory, unless its runs are short or the result outgrows the caches.
_SHORT_BYTES = 64
_HUGE_BYTES = 32 * 2**20


class Context(NamedTuple):
    original: Callable[..., Any]
    takes_everything: bool


def index(context: Context, x: Any, indices: Sequence[Any]) -> Any:
    items = tuple(slice(None) if i is None else _view(i) for i in indices)
    shape = _core.shape(x.shape, items)
    samples: list[Any] = []
    for i in indices:
        if i is not None and i.dtype is torch.bool:
            samples += [torch.zeros(2, dtype=torch.int64, device="cpu")] * i.ndim
        else:
            samples.append(None if i is None else _corner(i))
    indexed = [axis for axis, sample in enumerate(samples) if sample is not None]
    sample = context.original(_corner(x, indexed), samples)
    # One position is a plain copy, whose strides PyTorch finds in another way.
    has_several = any(samples[axis].numel() > 1 for axis in indexed)
    if not has_several or [min(n, 2) for n in shape] != list(sample.shape):
        return _core._no_gain
    result = _laid_out_as(sample, shape)
    _core.get(_view(x), items, out=_core._view_of_tensor(result, True))
    return result


def pad(mode: Any, context: Context, x: Any, amounts: Sequence[int], *value: Any) -> Any:
    has_short_runs = mode != "drop" and _run_bytes(x) < _SHORT_BYTES
    if not (has_short_runs or x.nbytes >= _HUGE_BYTES or context.takes_everything):
        return _core._no_gain
    if reason := _fault_in(mode, x.shape, amounts):
        return reason
    items, shape = _padding(x.shape, amounts)
    sample = context.original(_corner(x), [min(n, 1) for n in amounts], *value)
    # PyTorch has converted the value, and put it in this corner.
    corner = [0 if isinstance(item, Window) and item.starts else -1 for item in items]
    fill = _view(sample)[(*corner, ...)]
    result = _laid_out_as(sample, shape)
    out, index, source = _in_memory_order(result, items, _view(x))
    _core.get(source, index, out=out, mode=mode, fill=fill)
    return result


def pad_backward(mode: Any, context: Context, gradient: Any, x: Any, amounts: Sequence[int]) -> Any:
    if not (x.stride(-1) == 1 or _run_bytes(x) < _SHORT_BYTES or context.takes_everything):
        return _core._no_gain
    if reason := _fault_in(mode, x.shape, amounts):
        return reason
    items, shape = _padding(x.shape, amounts)
    if (list(gradient.shape), gradient.dtype) != (shape, x.dtype):
        return _core._invalid
    small, ones = _corner(x), [min(n, 1) for n in amounts]
    small_gradient = gradient.as_strided(_padding(small.shape, ones)[1], gradient.stride())
    result = _laid_out_as(context.original(small_gradient, small, ones), x.shape)
    out, index, value = _in_memory_order(result, items, _view(gradient))
    _core.set(out, ..., 0)
    _core.set(out, index, value, reduce="add", mode=mode)
    return result


def _fault_in(mode: str, shape: Sequence[int], amounts: Sequence[int]) -> str | None:
    if min(amounts, default=0) < 0 or not any(amounts):
        return "a pad that crops, or none"
    if len(amounts) % 2 or len(amounts) > 2 * len(shape):
        return _core._invalid
    # PyTorch mirrors only once, where the engine would go on.
    laps = mode == "reflect" and any(n >= shape[-1 - i // 2] for i, n in enumerate(amounts))
    return _core._invalid if laps else None


def _padding(shape: Sequence[int], amounts: Sequence[int]) -> tuple[list[Any], list[int]]:
    """The index that pads, and the shape that it gives. The amounts begin with the last axis."""
    items: list[Any] = [slice(None)] * len(shape)
    padded = list(shape)
    for i, (before, after) in enumerate(zip(amounts[::2], amounts[1::2], strict=True)):
        padded[-1 - i] += before + after
        items[-1 - i] = Window(-before, padded[-1 - i]) if before or after else slice(None)
    return items, padded


def _view(tensor: Any) -> Any:
    return _core._view_of_tensor(tensor, False)


def _run_bytes(x: Any) -> int:
    """Of the axis along which the elements lie closest."""
    axis = min(range(x.ndim), key=lambda i: x.stride(i) if x.shape[i] > 1 else math.inf)
    return int(x.shape[axis] * x.element_size())


def _corner(tensor: Any, kept: Sequence[int] = ()) -> Any:
    """At most two elements on each axis but those that are kept whole."""
    strides = [s for s, n in zip(tensor.stride(), tensor.shape, strict=True) if s and n > 1]
    if len(set(strides)) < len(strides):
        raise ValueError("PyTorch orders axes with equal strides by their lengths")
    lengths = [n if axis in kept else min(n, 2) for axis, n in enumerate(tensor.shape)]
    return tensor.as_strided(lengths, tensor.stride())


def _laid_out_as(sample: Any, shape: Sequence[int]) -> Any:
    """A new tensor whose axes lie in the same order as the sample's."""
    pairs = list(zip(shape, sample.stride(), strict=True))
    strides = [math.prod(n for n, inner in pairs if inner < own) for _, own in pairs]
    return sample.new_empty_strided(shape, strides)


def _in_memory_order(result: Any, items: Sequence[Any], other: Any) -> tuple[Any, Any, Any]:
    """The new result, an index with an item for each axis, and an array of the same rank."""
    order = np.argsort([-stride for stride in result.stride()], kind="stable")
    out = _core._view_of_tensor(result, True)
    return out.transpose(order), tuple(items[i] for i in order), other.transpose(order)
