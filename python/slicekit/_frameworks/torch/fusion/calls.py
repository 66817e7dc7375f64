"""What runs in place of a chain. A lookup is given as the fields of `spellings.Lookup`."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from slicekit import _core
from slicekit._parts import Part


class BadPositionError(IndexError, RuntimeError):
    """PyTorch raises one or the other, depending on the operator and even on the axis."""


def stand_in(x: Any, axis: int, index: Any, _: bool) -> Any:
    """It has the shape and type of the gathered rows, for the nodes that ask for no more."""
    shape = list(x.shape)
    shape[axis] = index.shape[axis if index.ndim > 1 else 0]
    return x.new_empty(()).expand(shape)


def gather(x: Any, *lookup: Any) -> Any:
    with _errors_as_in_pytorch():
        return _core.get(x, _rows_of(x, *lookup))


def scatter(
    verb: str, target: Sequence[Any], source: Sequence[Any], scale: Any, **options: Any
) -> Any:
    """`source` is a lookup, or a tensor alone. For `embed`, only the target's shape counts."""
    out = target[0]
    with _errors_as_in_pytorch():
        rows, value = _rows_of(*target), _value_of(out, source, scale)
        if verb == "embed":
            return _core.embed(value, out.shape, rows, reduce=options["reduce"])
        result = getattr(_core, verb)(out, rows, value, **options)
    return out if result is None else result


def _value_of(out: Any, source: Sequence[Any], scale: Any) -> Any:
    """Autograd must keep no operand that it would not have, since the program may write those."""
    x, *lookup = source
    if not lookup:
        return x if scale is None else Part(x, (), scale=scale)
    *whole, index = _rows_of(x, *lookup)
    if not _has_gradient(x) and (_has_gradient(scale) or _has_gradient(out)):
        index = index.clone()
    if not _has_gradient(scale):
        return Part(x, (*whole, index), scale=scale)
    # The scale's gradient reads x, so the smaller of it and its rows is copied.
    if x.shape[len(whole)] > len(index):
        return Part(_core.get(x, (*whole, index)), (), scale=scale)
    return Part(x.clone(), (*whole, index), scale=scale)


def _has_gradient(operand: Any) -> bool:
    return bool(torch.is_tensor(operand) and operand.requires_grad and torch.is_grad_enabled())


def _rows_of(x: Any, axis: int, index: Any, counts_from_end: bool) -> tuple[Any, ...]:
    if index.ndim > 1:
        first = tuple(slice(None) if i == axis else 0 for i in range(index.ndim))
        index = index[first] if index.numel() else index.new_zeros(index.shape[axis])
    if not counts_from_end:
        _refuse_negative(index)
    return (*[slice(None)] * axis, index)


def _refuse_negative(index: Any) -> None:
    if index.numel() and (lowest := int(index.min())) < 0:
        raise IndexError(f"index {lowest} is out of bounds: it cannot count from the end")


@contextlib.contextmanager
def _errors_as_in_pytorch() -> Iterator[None]:
    try:
        yield
    except IndexError as error:
        raise BadPositionError(*error.args) from None
