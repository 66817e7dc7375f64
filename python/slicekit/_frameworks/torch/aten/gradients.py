"""The backward passes of slices, embeddings and pads, each of which is an `embed`."""

from collections.abc import Sequence
from typing import Any

from slicekit import _core
from slicekit._frameworks.torch.aten.reads import Kernel, padding, require_foldable
from slicekit._frameworks.torch.aten.tensors import (
    at,
    axis_of,
    blank,
    corner,
    in_memory_order,
    laid_out_as,
    positions,
    require,
    view,
)


def slice_backward(
    _: Kernel, gradient: Any, shape: Sequence[int], dim: int, start: int, end: int, step: int
) -> Any:
    require(step > 0)
    return _embedded(gradient, shape, dim, slice(start, end, step))


def select_backward(_: Kernel, gradient: Any, shape: Sequence[int], dim: int, index: int) -> Any:
    return _embedded(gradient, shape, dim, index)


def _embedded(gradient: Any, shape: Sequence[int], dim: int, item: Any) -> Any:
    value, result = view(gradient), gradient.new_empty(shape)
    index = at(axis_of(dim, result), item)
    require(_core.shape(shape, index) == value.shape)
    _core._embed_into(blank(result), index, value, "raise")
    return result


def embedding_backward(
    _: Kernel, gradient: Any, indices: Any, rows: int, padding_row: int, scales: bool
) -> Any:
    require(not scales, "scale_grad_by_freq")
    require(gradient.is_floating_point(), "element type")
    require(gradient.ndim and gradient.shape[:-1] == indices.shape)
    value, ids = view(gradient), positions(indices, rows)
    result = gradient.new_empty((rows, value.shape[-1]))
    out = blank(result)
    _core._embed_into(out, ids, value, "clip")
    if 0 <= padding_row < rows:
        out[padding_row] = 0
    return result


def pad_backward(mode: str, original: Kernel, gradient: Any, x: Any, pad: Sequence[int]) -> Any:
    value = view(gradient, x.dtype)
    items, shape = padding(x.shape, pad)
    require(list(value.shape) == shape)
    require_foldable(mode, x.shape, pad)
    small, ones = corner(x), [min(n, 1) for n in pad]
    small_gradient = gradient.as_strided(padding(small.shape, ones)[1], gradient.stride())
    result = laid_out_as(original(small_gradient, small, ones), x.shape)
    _core._embed_into(*in_memory_order(result, items, value), mode)
    return result
