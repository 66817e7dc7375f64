"""The operators that write. Each takes PyTorch's own kernel, and then its schema's arguments.

Most first work out a `Write`, which serves both the operator in place and the one on a copy.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from slicekit import _core
from slicekit._frameworks.torch.aten.reads import Kernel, items_of
from slicekit._frameworks.torch.aten.tensors import (
    POSITIONS,
    at,
    axis_of,
    blank,
    element,
    positions,
    require,
    require_apart,
    view,
)
from slicekit._index import Along
from slicekit._parts import Part

_REDUCTIONS = {"sum": "add", "prod": "mul", "mean": "mean", "amax": "max", "amin": "min"}
_OLDER_REDUCTIONS = {"add": "sum", "multiply": "prod"}


class Write(NamedTuple):
    arrays: Sequence[Any]
    """All that it reads."""
    items: Any
    value: Any
    reduce: Any = None
    include_self: bool = True
    mode: Any = "clip"

    def into(self, target: Any) -> None:
        options = {"reduce": self.reduce, "include_self": self.include_self, "mode": self.mode}
        _core.set(target, self.items, self.value, **options)


def in_place(describe: Callable[..., Write], _: Kernel, x: Any, *rest: Any, **named: Any) -> Any:
    target, write = view(x), describe(x, *rest, **named)
    require_apart(target, *write.arrays)
    write.into(target)
    return x


def on_copy(describe: Callable[..., Write], _: Kernel, x: Any, *rest: Any, **named: Any) -> Any:
    source, write = view(x), describe(x, *rest, **named)
    result = x.new_empty(x.shape)
    write.into(_core.get(source, (), out=blank(result)))
    return result


def index_put(
    x: Any, indices: Sequence[Any], values: Any, accumulate: bool = False, unsafe: bool = False
) -> Write:
    items, arrays = items_of(indices), [i for i in indices if i is not None]
    # NumPy lets a value have more axes than the selection, if their length is one.
    ranks = [(i.ndim, 1) if i.dtype is torch.bool else (1, i.ndim) for i in arrays]
    require(values.ndim <= x.ndim - sum(n for n, _ in ranks) + max(n for _, n in ranks))
    value = view(values, x.dtype)
    given = [value, *(item for item in items if not isinstance(item, slice))]
    return Write(given, items, value, "add" if accumulate else None, mode="raise")


def index_add(x: Any, dim: int, index: Any, source: Any, *, alpha: Any = 1) -> Write:
    write = _rows(x, dim, index, source, POSITIONS)._replace(reduce="add")
    if type(alpha) is int and alpha == 1:
        return write
    # PyTorch does not round the product before it adds it, so only an exact one will do.
    is_real = type(alpha) in (int, float) and x.is_floating_point()
    require(is_real and abs(math.frexp(alpha)[0]) == 0.5 and 2**-10 < abs(alpha) < 2**10, "alpha")
    return write._replace(value=Part(write.value, (), scale=alpha))


def index_copy(x: Any, dim: int, index: Any, source: Any) -> Write:
    return _rows(x, dim, index, source, [torch.int64])


def index_fill(x: Any, dim: int, index: Any, value: Any) -> Write:
    require(index.ndim == 1)
    rows = view(index, torch.int64)
    return Write([rows], at(axis_of(dim, x), rows), element(value, x), mode="raise")


def _rows(x: Any, dim: int, index: Any, source: Any, dtypes: Sequence[Any]) -> Write:
    axis = axis_of(dim, x)
    require(index.ndim == 1)
    require(source.shape == (*x.shape[:axis], len(index), *x.shape[axis + 1 :]))
    rows, value = positions(index, x.shape[axis], dtypes), view(source, x.dtype)
    return Write([rows, value], at(axis, rows), value)


def scatter(x: Any, dim: int, index: Any, src: Any, *, reduce: str | None = None) -> Write:
    axis = axis_of(dim, x)
    places = positions(index, x.shape[axis])
    if isinstance(src, torch.Tensor):
        whole = view(src, x.dtype)
        value = whole[tuple(map(slice, places.shape))]
        require(value.shape == places.shape)
    else:
        # PyTorch keeps the scalar wider than a 16-bit float until it has combined it.
        require(reduce is None or x.element_size() > 2, "element type")
        whole = value = element(src, x)
    write = Write([places, whole], Along(places, axis, crop=True), value)
    if reduce is None:
        return write
    require(not isinstance(src, torch.Tensor), "PyTorch warns of this form")
    return write._replace(reduce=_reduction(_OLDER_REDUCTIONS.get(reduce), x))


def scatter_add(x: Any, dim: int, index: Any, src: Any) -> Write:
    return scatter_reduce(x, dim, index, src, "sum")


def scatter_reduce(
    x: Any, dim: int, index: Any, src: Any, reduce: str, *, include_self: bool = True
) -> Write:
    require(isinstance(src, torch.Tensor))
    write = scatter(x, dim, index, src)
    return write._replace(reduce=_reduction(reduce, x), include_self=include_self)


def _reduction(name: str | None, x: Any) -> str:
    """PyTorch's mean of integers overflows, and its complex products have other last bits."""
    require(name in _REDUCTIONS)
    is_exact = x.is_floating_point() or (name != "mean" and not x.is_complex())
    require(name == "sum" or is_exact, "element type")
    return _REDUCTIONS[str(name)]


def masked_fill(x: Any, mask: Any, value: Any) -> Write:
    truths = _mask_for(x, mask)
    return Write([truths], truths, element(value, x))


def masked_scatter(x: Any, mask: Any, source: Any) -> Write:
    truths, values = _mask_for(x, mask), view(source, x.dtype)
    (count,) = _core.shape(truths.shape, truths)
    require(count <= values.size)
    flat = values if values.flags.c_contiguous else _core.get(values, ())
    return Write([truths, values], truths, flat.reshape(-1)[:count])


def _mask_for(x: Any, mask: Any) -> Any:
    require(x.ndim, "no axes")
    return np.broadcast_to(view(mask, torch.bool), tuple(x.shape))
