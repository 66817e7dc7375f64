"""The operators that are taken over, each with a sample on which it is compared with PyTorch's."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from slicekit._frameworks.torch.aten import layouts


class Operator(NamedTuple):
    name: str
    sample: Sequence[Any]
    """Its arguments. A tuple stands for numbers of that shape, and `_Positions` for integers."""
    in_python: Callable[..., Any] | None = None
    named: dict[str, Any] = {}  # noqa: RUF012

    def arguments(self) -> list[Any]:
        """New ones, because a kernel may write the first."""
        return list(map(_made, self.sample))


class _Positions(NamedTuple):
    shape: tuple[int, ...]
    dtype: Any = torch.int64


def _made(argument: Any) -> Any:
    """Whole numbers, whose sums are exact, with the axes in reverse in memory."""
    if isinstance(argument, _Positions):
        return ((_made(argument.shape) + 1) % 3).to(argument.dtype)
    if isinstance(argument, tuple):
        numbers = torch.arange(torch.Size(argument).numel(), dtype=torch.float32, device="cpu")
        return (numbers * 7 % 11).view(argument[::-1]).permute([*range(len(argument))][::-1])
    return list(map(_made, argument)) if isinstance(argument, list) else argument


_X, _ROWS, _ALONG, _MASK = (
    (4, 3),
    _Positions((5,)),
    _Positions((5, 3)),
    _Positions((3,), torch.bool),
)


def _in_both_forms() -> Iterator[Operator]:
    for name, overload, sample, named in [
        ("index_add", "", [_X, 0, _ROWS, (5, 3)], {}),
        ("index_copy", "", [_X, 0, _ROWS, (5, 3)], {}),
        ("scatter", ".src", [_X, 0, _ALONG, (6, 3)], {}),
        ("scatter", ".value", [_X, 0, _ALONG, 2.5], {}),
        ("scatter", ".value_reduce", [_X, 0, _ALONG, 2.5], {"reduce": "add"}),
        ("scatter_add", "", [_X, 0, _ALONG, (6, 3)], {}),
        ("scatter_reduce", ".two", [_X, 0, _ALONG, (6, 3), "amax"], {}),
    ]:
        yield Operator(f"{name}{overload}", sample, named=named)
        yield Operator(f"{name}_{overload}", sample, named=named)


def _folded_pads() -> Iterator[Operator]:
    for kind, mode in [("reflection", "reflect"), ("replication", "edge")]:
        for rank in (1, 2, 3):
            name, sample = f"{kind}_pad{rank}d", [(2, 2, *[3] * rank), [2, 1] * rank]
            yield Operator(name, sample, partial(layouts.pad, mode))
            gradient = (2, 2, *[6] * rank)
            yield Operator(
                f"{name}_backward", [gradient, *sample], partial(layouts.pad_backward, mode)
            )


OPERATORS = [
    Operator("index.Tensor", [(4, 3, 2), [_ROWS]], layouts.index),
    Operator("index_select", [_X, 1, _ROWS]),
    Operator("gather", [_X, 0, _ALONG]),
    Operator("masked_select", [_X, _MASK]),
    Operator("flip", [_X, [1]]),
    Operator("clone", [_X], named={"memory_format": torch.contiguous_format}),
    Operator("constant_pad_nd", [_X, [1, 2], 2.5], partial(layouts.pad, "drop")),
    Operator("_index_put_impl_", [_X, [None, _ROWS], (5,), True]),
    Operator("index_fill_.int_Scalar", [_X, 0, _ROWS, 2.5]),
    Operator("index_fill_.int_Tensor", [_X, 0, _ROWS, ()]),
    Operator("masked_fill_.Scalar", [_X, _MASK, 2.5]),
    Operator("masked_fill_.Tensor", [_X, _MASK, ()]),
    Operator("masked_scatter_", [_X, _MASK, (5, 3)]),
    Operator("slice_backward", [(4, 2), [4, 5], 1, 1, 5, 2]),
    Operator("select_backward", [(4,), [4, 5], 1, -2]),
    Operator("embedding_dense_backward", [(5, 2), _ROWS, 4, 1, False]),
    *_in_both_forms(),
    *_folded_pads(),
]
