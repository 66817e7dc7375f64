"""What the kernels share: tensors as NumPy's arrays, new results, and ATen's conditions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from slicekit import _core
from slicekit._index import Window

_NAMES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
_TYPES = frozenset(getattr(torch, name) for name in _NAMES.split())
POSITIONS = (torch.int64, torch.int32)
INVALID = "arguments that PyTorch may refuse"
NO_GAIN = "PyTorch is as fast"


class Declined(Exception):
    """The call is left to PyTorch, for the reason that is given. Nothing has been written."""


def require(condition: object, reason: str = INVALID) -> None:
    if not condition:
        raise Declined(reason)


def view(tensor: Any, *dtypes: Any) -> Any:
    """A write into it leaves the version counter to PyTorch, which raises it after the kernel."""
    require(isinstance(tensor, torch.Tensor) and tensor.is_cpu and tensor.layout is torch.strided)
    require(tensor.dtype in _TYPES, "element type")
    require(not dtypes or tensor.dtype in dtypes, "element type")
    require(tensor.numel(), "no elements")
    require(not (tensor.is_conj() or tensor.is_neg()), "lazy conjugate or negation")
    require(not any(getattr(tensor, "names", ())), "named axes")
    require(not tensor._is_zerotensor() and tensor.data_ptr(), "no memory")
    return _core._view_of_tensor(tensor)


def axis_of(dim: int, x: Any) -> int:
    require(-x.ndim <= dim < x.ndim, INVALID if x.ndim else "no axes")
    return int(dim % x.ndim)


def positions(index: Any, length: int, dtypes: Sequence[Any] = POSITIONS) -> Any:
    """They have been checked, so `clip` spares a second look. None may count from the end."""
    values = view(index, *dtypes)
    _core.shape((length,), Window(values, 1))
    return values


def at(axis: int, item: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, item)


def element(value: Any, like: Any) -> Any:
    """A scalar, converted by PyTorch, which raises RuntimeError if it does not fit."""
    if isinstance(value, torch.Tensor):
        require(value.ndim == 0)
        value = view(value).item()
    require(like.is_complex() or not isinstance(value, complex))
    return view(torch.full((2,), value, dtype=like.dtype, device="cpu"))[0, ...]


def require_apart(target: Any, *others: Any) -> None:
    """Some overlaps are errors in PyTorch, and the others give what its order of work gives."""
    require(not any(np.may_share_memory(target, other) for other in others), "overlap")


def blank(result: Any) -> Any:
    """The view of a result that PyTorch has just allocated, so that its storage is as ever."""
    array = _core._view_of_tensor(result)
    _core._ask_for_huge_pages(array)
    return array


def read(x: Any, index: Any, result: Any, **options: Any) -> Any:
    _core.get(x, index, out=blank(result), **options)
    return result


def corner(tensor: Any, kept: Sequence[int] = ()) -> Any:
    """At most two elements on each axis but those that are kept whole.

    PyTorch's kernel runs on that in microseconds, and shows how it would lay out the real result.
    """
    lengths = [n if axis in kept else min(n, 2) for axis, n in enumerate(tensor.shape)]
    strides = [s for s, n in zip(tensor.stride(), tensor.shape, strict=True) if s and n > 1]
    require(len(set(strides)) == len(strides), "overlap")
    return tensor.as_strided(lengths, tensor.stride())


def in_memory_order(result: Any, items: Sequence[Any], other: Any) -> tuple[Any, Any, Any]:
    """The blank result, an index with an item for each axis, and an array of the same rank."""
    order = np.argsort([-stride for stride in result.stride()], kind="stable")
    return blank(result).transpose(order), tuple(items[i] for i in order), other.transpose(order)


def laid_out_as(sample: Any, shape: Sequence[int]) -> Any:
    """A new tensor whose axes lie in the same order as the sample's."""
    pairs = list(zip(shape, sample.stride(), strict=True))
    strides = [math.prod(n for n, inner in pairs if inner < own) for _, own in pairs]
    return sample.new_empty_strided(shape, strides)
