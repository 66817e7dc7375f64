"""The operators that are taken over: each one's kernel, its measure of work, and a sample call."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from slicekit._frameworks.torch.aten import gradients, reads, writes


class Operator(NamedTuple):
    name: str
    kernel: Callable[..., Any]
    size: Callable[..., int]
    """About how many elements a call moves. It is quick, and may raise for bad arguments."""
    sample: Callable[[], Sequence[Any]]
    """Arguments on which the kernel is compared with PyTorch's before it is registered."""
    named: dict[str, Any] = {}  # noqa: RUF012


def _whole(x: Any, *_: Any) -> Any:
    return x.numel()


def _indexed(x: Any, indices: Sequence[Any], *_: Any) -> Any:
    size, entries = x.numel(), 1
    for length, index in zip(x.shape, indices, strict=False):
        if index is not None:
            if index.dtype is torch.bool:
                return x.numel()
            size //= length
            entries *= index.numel()
    return size * entries


def _rows(x: Any, dim: int, index: Any, *_: Any) -> Any:
    return x.numel() // x.shape[dim] * index.numel()


def _entries(x: Any, dim: int, index: Any, *_: Any) -> Any:
    return index.numel()


def _spread(gradient: Any, shape: Sequence[int], *_: Any) -> Any:
    return torch.Size(shape).numel()


def _embedding(gradient: Any, indices: Any, rows: int, *_: Any) -> Any:
    return gradient.numel() + rows * gradient.shape[-1]


def _numbers(*shape: int) -> Any:
    """Whole numbers, whose sums are exact, with the axes in reverse in memory."""
    count = torch.Size(shape).numel()
    numbers = torch.arange(count, dtype=torch.float32, device="cpu") * 7 % 11
    return numbers.view(shape[::-1]).permute(*reversed(range(len(shape))))


def _positions(*shape: int) -> Any:
    return (_numbers(*shape) % 3).long()


def _writes() -> Iterator[Operator]:
    def rows() -> Any:
        return _numbers(4, 3), 0, _positions(5), _numbers(5, 3)

    def along(*more: Any) -> Any:
        return _numbers(4, 3), 0, _positions(5, 3), _numbers(6, 3), *more

    def filled() -> Any:
        return *along()[:3], 2.5

    for name, overload, describe, size, sample, named in [
        ("index_add", "", writes.index_add, _rows, rows, {}),
        ("index_copy", "", writes.index_copy, _rows, rows, {}),
        ("scatter", ".src", writes.scatter, _entries, along, {}),
        ("scatter", ".value", writes.scatter, _entries, filled, {}),
        ("scatter", ".value_reduce", writes.scatter, _entries, filled, {"reduce": "add"}),
        ("scatter_add", "", writes.scatter_add, _entries, along, {}),
        ("scatter_reduce", ".two", writes.scatter_reduce, _entries, partial(along, "amax"), {}),
    ]:
        yield Operator(name + overload, partial(writes.on_copy, describe), size, sample, named)
        yield Operator(
            f"{name}_{overload}", partial(writes.in_place, describe), size, sample, named
        )


def _masked(value: Callable[[], Any]) -> Callable[[], Any]:
    return lambda: (_numbers(4, 3), _numbers(3) > 2, value())


def _writes_in_place() -> Iterator[Operator]:
    """PyTorch builds their forms on a copy from these and `clone`."""

    def put() -> Any:
        return _numbers(4, 3), [None, _positions(5)], _numbers(5), True

    def fill(value: Any) -> Any:
        return _numbers(4, 3), 0, _positions(2), value

    for name, describe, size, sample in [
        ("index_fill_.int_Scalar", writes.index_fill, _rows, partial(fill, 2.5)),
        ("index_fill_.int_Tensor", writes.index_fill, _rows, lambda: fill(_numbers(2)[1])),
        ("_index_put_impl_", writes.index_put, _indexed, put),
        ("masked_fill_.Scalar", writes.masked_fill, _whole, _masked(lambda: 2.5)),
        ("masked_fill_.Tensor", writes.masked_fill, _whole, _masked(lambda: _numbers(2)[1])),
        ("masked_scatter_", writes.masked_scatter, _whole, _masked(lambda: _numbers(5, 3))),
    ]:
        yield Operator(name, partial(writes.in_place, describe), size, sample)


def _pads(kind: str, mode: str, rank: int) -> Iterator[Operator]:
    def forward() -> Any:
        return _numbers(2, 2, *[3] * rank), [2, 1] * rank

    def backward() -> Any:
        return _numbers(2, 2, *[6] * rank), *forward()

    name = f"{kind}_pad{rank}d"
    yield Operator(name, partial(reads.folded_pad, mode), _whole, forward)
    yield Operator(f"{name}_backward", partial(gradients.pad_backward, mode), _whole, backward)


OPERATORS = [
    Operator("index.Tensor", reads.index, _indexed, lambda: (_numbers(4, 3, 2), [_positions(5)])),
    Operator("index_select", reads.index_select, _rows, lambda: (_numbers(4, 3), 1, _positions(5))),
    Operator("gather", reads.gather, _entries, lambda: (_numbers(4, 3), 1, _positions(3, 5))),
    Operator("masked_select", reads.masked_select, _whole, lambda: _masked(int)()[:2]),
    Operator("flip", reads.flip, _whole, lambda: (_numbers(4, 3), [1])),
    Operator("clone", reads.clone, _whole, lambda: (_numbers(4, 3)[::2],)),
    Operator("constant_pad_nd", reads.constant_pad, _whole, lambda: (_numbers(4, 3), [1, 2], 2.5)),
    *(operator for rank in (1, 2, 3) for operator in _pads("reflection", "reflect", rank)),
    *(operator for rank in (1, 2, 3) for operator in _pads("replication", "edge", rank)),
    *_writes(),
    *_writes_in_place(),
    Operator(
        "slice_backward",
        gradients.slice_backward,
        _spread,
        lambda: (_numbers(4, 2), [4, 5], 1, 1, 5, 2),
    ),
    Operator(
        "select_backward", gradients.select_backward, _spread, lambda: (_numbers(4), [4, 5], 1, -2)
    ),
    Operator(
        "embedding_dense_backward",
        gradients.embedding_backward,
        _embedding,
        lambda: (_numbers(5, 2), _positions(5), 4, 1, False),
    ),
]
