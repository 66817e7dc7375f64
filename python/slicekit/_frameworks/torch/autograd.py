"""The verbs as nodes of autograd's graph."""

from collections.abc import Sequence
from typing import Any

import torch

from slicekit import _core
from slicekit._fallbacks import tensors
from slicekit._frameworks.shared import batching
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.torch import devices
from slicekit._frameworks.torch.calls import Call, Updated
from slicekit._frameworks.torch.framework import cast, dense, framework

_PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter)
_CONSTANTS = frozenset([int, bool, type(None), type(Ellipsis)])


def save(ctx: Any, call: Call, encoded: EncodedIndex, operands: Sequence[Any]) -> None:
    """PyTorch keeps the tensors, so that it notices a later write into any of them."""
    # A compiler drops the call from torch.func.grad's program, which then must check the indices.
    if not any(map(tensors.is_transformed, filter(torch.is_tensor, operands))):
        encoded = encoded._replace(mode=devices.checked_mode(encoded.mode, encoded.arrays))
    kept = operands if call.keeps_operands else ()
    ctx.call, ctx.encoded, ctx.kept_count = call, encoded._replace(arrays=()), len(kept)
    ctx.dtypes = [None if operand is None else operand.dtype for operand in operands]
    ctx.save_for_backward(*kept, *encoded.arrays)


def gradients_of(ctx: Any, wanted: Sequence[bool], gradient: Any) -> list[Any]:
    """One for each operand."""
    results = ctx.call.backward(*_saved(ctx), wanted, dense(gradient))
    return [
        _rounded(result, dtype) if is_wanted else None
        for result, is_wanted, dtype in zip(results, wanted, ctx.dtypes, strict=False)
    ]


def _rounded(gradient: Any, dtype: Any) -> Any:
    """Autograd's own cast serves, except from complex to real and into narrow floats."""
    gradient = gradient.real if gradient.is_complex() and not dtype.is_complex else gradient
    return cast(gradient, dtype) if dtype.is_floating_point and dtype.itemsize < 4 else gradient


def _saved(ctx: Any) -> tuple[EncodedIndex, Sequence[Any]]:
    saved = ctx.saved_tensors
    return ctx.encoded._replace(arrays=saved[ctx.kept_count :]), saved[: ctx.kept_count]


class _Step:
    """What is not a tensor, in one object that `torch.func` does not look into."""

    def __init__(self, call: Any, encoded: EncodedIndex) -> None:
        self.call, self.encoded = call, encoded._replace(arrays=())
        self.array_count = len(encoded.arrays)

    def split(self, inputs: Sequence[Any]) -> tuple[EncodedIndex, Sequence[Any]]:
        count = len(inputs) - self.array_count
        return self.encoded._replace(arrays=inputs[count:]), inputs[:count]

    def run(self, inputs: Sequence[Any]) -> Any:
        encoded, operands = self.split(inputs)
        return self.call.run(encoded, *operands)


def _prepare(ctx: Any, step: _Step, inputs: Sequence[Any], output: Any) -> None:
    encoded, operands = step.split(inputs)
    save(ctx, step.call, encoded, operands)
    ctx.save_for_forward(*operands[: ctx.kept_count], *encoded.arrays)
    ctx.is_differentiable = output.is_floating_point() or output.is_complex()


class Verb(torch.autograd.Function):  # type: ignore[misc]
    """Also serves forward mode, which an operator's own formula does not."""

    @staticmethod
    def forward(ctx: Any, step: _Step, *inputs: Any) -> Any:
        output = step.run(inputs)
        _prepare(ctx, step, inputs, output)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        results = gradients_of(ctx, ctx.needs_input_grad[1:], gradient)
        return None, *results, *[None] * (len(ctx.needs_input_grad) - 1 - len(results))

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> Any:
        if not ctx.is_differentiable:
            return None
        return ctx.call.forward(*_saved(ctx), *tangents[: len(ctx.dtypes)])


class TransformedVerb(Verb):
    """The form that `torch.func` needs, which PyTorch is slower to call."""

    @staticmethod
    def forward(step: _Step, *inputs: Any) -> Any:  # type: ignore[override]
        return step.run(inputs)

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        _prepare(ctx, inputs[0], inputs[1:], output)

    @staticmethod
    def vmap(_: Any, axes: Sequence[int | None], step: _Step, *inputs: Any) -> Any:
        return step.call.batched(batching.batch_of(framework, *step.split(inputs), axes[1:]))


class Set(torch.autograd.Function):  # type: ignore[misc]
    """A linear write in place."""

    @staticmethod
    def forward(ctx: Any, x: Any, value: Any, call: Updated, encoded: EncodedIndex) -> Any:
        save(ctx, call, encoded, (x, value))
        _core.set(x, encoded.index, value, reduce=call.reduce, **encoded.options)
        ctx.mark_dirty(x)
        return x

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        return *gradients_of(ctx, ctx.needs_input_grad, gradient), None, None


class TransformedSet(torch.autograd.Function):  # type: ignore[misc]
    """A write in place that nothing differentiates, but that `vmap` may batch."""

    @staticmethod
    def forward(step: _Step, *inputs: Any) -> None:
        encoded, (x, value) = step.split(inputs)
        _core.set(x, encoded.index, value, reduce=step.call.reduce, **encoded.options)

    @staticmethod
    def setup_context(*_: Any) -> None:
        pass

    @staticmethod
    def vmap(_: Any, axes: Sequence[int | None], step: _Step, *inputs: Any) -> tuple[None, None]:
        if axes[1] is None:
            raise RuntimeError("under vmap, set cannot write a batch into one target; use updated")
        batch = batching.batch_of(framework, *step.split(inputs), axes[1:])
        batching.write(_core.set, batch, step.call.reduce)
        return None, None


def set_inside_transform(call: Updated, encoded: EncodedIndex, x: Any, value: Any) -> None:
    TransformedSet.apply(_Step(call, encoded), x, value, *encoded.arrays)


def record(call: Call, encoded: EncodedIndex, *operands: Any) -> Any:
    function = TransformedVerb if tensors.is_inside_transform() else Verb
    return function.apply(_Step(call, encoded), *operands, *encoded.arrays)


class PlainGet(torch.autograd.Function):  # type: ignore[misc]
    """The commonest differentiated call. Taking its index apart would nearly double its time."""

    @staticmethod
    def forward(ctx: Any, x: Any, index: Any, arrays: list[Any]) -> Any:
        ctx.index, ctx.shape = index, x.shape
        ctx.save_for_backward(*arrays)
        return _core.get(x, index)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, None, None]:
        # Reading them raises if one has been written since, or gives what a hook has kept.
        arrays = ctx.saved_tensors
        saved = iter(arrays)
        items = ctx.index if type(ctx.index) is tuple else (ctx.index,)
        index = tuple(next(saved) if type(item) is torch.Tensor else item for item in items)
        gradient = dense(gradient)
        is_deterministic = torch.are_deterministic_algorithms_enabled()
        mode = devices.checked_mode("raise", arrays)
        dx = _core.embed(gradient, ctx.shape, index, mode=mode, deterministic=is_deterministic)
        return dx, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Any, *_: None) -> Any:
        return _core.get(tangent, ctx.index)


def record_plain_get(x: Any, index: Any) -> Any:
    """None if the call needs the general way."""
    if type(x) not in _PLAIN_TENSORS or not tensors.records_gradient(x) or tensors.is_watched():
        return None
    if tensors.is_inside_transform() or x.is_meta:
        return None
    arrays, is_everything = [], True
    for item in index if type(index) is tuple else (index,):
        if type(item) is torch.Tensor:
            arrays.append(item)
        elif not _is_constant(item):
            return None
        is_everything = is_everything and (
            item is Ellipsis or (type(item) is slice and item == slice(None))
        )
    # The general way passes the gradient of a whole copy on as it is.
    return None if is_everything else PlainGet.apply(x, index, arrays)


def _is_constant(item: Any) -> bool:
    if type(item) is slice:
        return _CONSTANTS.issuperset((type(item.start), type(item.stop), type(item.step)))
    return type(item) in _CONSTANTS
