"""The operators that are taken over: each one's kernel, its measure of work, and a sample call."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from slicekit._frameworks.torch.aten import gains, gradients, reads, writes


class Operator(NamedTuple):
    name: str
    kernel: Callable[..., Any]
    size: Callable[..., int]
    """About how many elements a call moves. It is quick, and may raise for bad arguments."""
    sample: Callable[[], Sequence[Any]]
    """Arguments on which the kernel is compared with PyTorch's before it is registered."""
    is_faster: Callable[..., bool] = gains.always
    """Whether a call that is not small is faster than PyTorch's. It too may raise."""
    named: dict[str, Any] = {}  # noqa: RUF012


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
        ("index_add", "", writes.index_add, gains.rows, rows, {}),
        ("index_copy", "", writes.index_copy, gains.rows, rows, {}),
        ("scatter", ".src", writes.scatter, gains.entries, along, {}),
        ("scatter", ".value", writes.scatter, gains.entries, filled, {}),
        ("scatter", ".value_reduce", writes.scatter, gains.entries, filled, {"reduce": "add"}),
        ("scatter_add", "", writes.scatter_add, gains.entries, along, {}),
        (
            "scatter_reduce",
            ".two",
            writes.scatter_reduce,
            gains.entries,
            partial(along, "amax"),
            {},
        ),
    ]:
        rest = size, sample, gains.always if size is gains.rows else gains.in_scatter, named
        yield Operator(name + overload, partial(writes.on_copy, describe), *rest)
        yield Operator(f"{name}_{overload}", partial(writes.in_place, describe), *rest)


def _masked(value: Callable[[], Any]) -> Callable[[], Any]:
    return lambda: (_numbers(4, 3), _numbers(3) > 2, value())


def _writes_in_place() -> Iterator[Operator]:
    """PyTorch builds their forms on a copy from these and `clone`."""

    def put() -> Any:
        return _numbers(4, 3), [None, _positions(5)], _numbers(5), True

    def fill(value: Any) -> Any:
        return _numbers(4, 3), 0, _positions(2), value

    for name, describe, size, sample in [
        ("index_fill_.int_Scalar", writes.index_fill, gains.rows, partial(fill, 2.5)),
        ("index_fill_.int_Tensor", writes.index_fill, gains.rows, lambda: fill(_numbers(2)[1])),
        ("_index_put_impl_", writes.index_put, gains.indexed, put),
        ("masked_fill_.Scalar", writes.masked_fill, gains.elements, _masked(lambda: 2.5)),
        (
            "masked_fill_.Tensor",
            writes.masked_fill,
            gains.elements,
            _masked(lambda: _numbers(2)[1]),
        ),
        ("masked_scatter_", writes.masked_scatter, gains.elements, _masked(lambda: _numbers(5, 3))),
    ]:
        yield Operator(name, partial(writes.in_place, describe), size, sample)


def _pads(kind: str, mode: str, rank: int) -> Iterator[Operator]:
    def forward() -> Any:
        return _numbers(2, 2, *[3] * rank), [2, 1] * rank

    def backward() -> Any:
        return _numbers(2, 2, *[6] * rank), *forward()

    name, size = f"{kind}_pad{rank}d", gains.elements
    yield Operator(name, partial(reads.folded_pad, mode), size, forward, gains.in_folded_pad)
    kernel = partial(gradients.pad_backward, mode)
    yield Operator(f"{name}_backward", kernel, size, backward, gains.in_pad_backward)


def _reads() -> Iterator[Operator]:
    def given(*more: Any) -> Callable[[], Any]:
        """A tuple stands for positions of that shape."""
        return lambda: (_numbers(4, 3), *(_positions(*a) if type(a) is tuple else a for a in more))

    yield Operator(
        "index.Tensor", reads.index, gains.indexed, lambda: (_numbers(4, 3, 2), [_positions(5)])
    )
    yield Operator("index_select", reads.index_select, gains.rows, given(1, (5,)), gains.in_rows)
    yield Operator("gather", reads.gather, gains.entries, given(1, (3, 5)), gains.in_gather)
    for name, kernel, sample, gain in [
        ("masked_select", reads.masked_select, lambda: _masked(int)()[:2], gains.always),
        ("flip", reads.flip, given([1]), gains.in_flip),
        ("clone", reads.clone, lambda: (_numbers(4, 3)[::2],), gains.in_clone),
        ("constant_pad_nd", reads.constant_pad, given([1, 2], 2.5), gains.in_constant_pad),
    ]:
        yield Operator(name, kernel, gains.elements, sample, gain)


def _gradients() -> Iterator[Operator]:
    for name, kernel, sample in [
        ("slice_backward", gradients.slice_backward, lambda: (_numbers(4, 2), [4, 5], 1, 1, 5, 2)),
        ("select_backward", gradients.select_backward, lambda: (_numbers(4), [4, 5], 1, -2)),
    ]:
        yield Operator(name, kernel, gains.spread, sample, gains.in_slice_backward)
    yield Operator(
        "embedding_dense_backward",
        gradients.embedding_backward,
        gains.table,
        lambda: (_numbers(5, 2), _positions(5), 4, 1, False),
    )


OPERATORS = [
    *_reads(),
    *_writes(),
    *_writes_in_place(),
    *_gradients(),
    *(operator for rank in (1, 2, 3) for operator in _pads("reflection", "reflect", rank)),
    *(operator for rank in (1, 2, 3) for operator in _pads("replication", "edge", rank)),
]
