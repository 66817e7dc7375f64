"""Calls with a part, as nodes of autograd's graph and as operators, which exports store."""

import functools
import importlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from slicekit import _core
from slicekit._fallbacks import tensors
from slicekit._frameworks.shared import batching, parts
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.shared.parts import SLOTS, Operands, PartCall
from slicekit._frameworks.torch import devices, overloads
from slicekit._frameworks.torch.framework import dense, framework

_SCHEMA = (
    "Tensor? source, Tensor? scale, Tensor? fill, Tensor? target_factor, Tensor? source_factor, "
    "Tensor? scale_factor, Tensor[] arrays, str verb, SymInt[] shape, ScalarType dtype, "
    "str? reduce, bool include_self, bool source_has_fill, str pattern, SymInt[] integers, "
    "str bounds, bool unique, bool deterministic, str source_pattern, SymInt[] source_integers, "
    "str source_bounds"
)


def apply(call: PartCall, operands: Operands) -> Any:
    given = [tensor for tensor in (*operands, *call.arrays) if tensor is not None]
    if tensors.goes_through_operator(given):
        is_plain = parts.is_last_writes(call, operands)
        is_capturable = is_plain and devices.is_capturable(call.encoded, operands, None)
        return overloads.chosen("part", is_capturable)(*_arguments(call, operands))
    function = _TransformedPart if tensors.is_inside_transform() else _Part
    return function.apply(_Step(call.with_arrays(())), *operands, *call.arrays)


last_writes = functools.partial(parts.last_writes, apply)


def dispatch_set(call: PartCall, operands: Operands) -> None:
    """A write in place that nothing differentiates."""
    torch.ops.slicekit.set_part.default(*_arguments(call, operands))


class _Form(NamedTuple):
    shape: Sequence[Any]
    dtype: Any


def _save(ctx: Any, call: PartCall, operands: Operands) -> None:
    """Only what a gradient will read is kept, so that the rest may be written meanwhile."""
    wanted = [operand is not None and operand.requires_grad for operand in operands]
    needed = parts.needed_slots(call, wanted)
    ctx.call = call.with_arrays(())
    ctx.forms = [None if t is None else _Form(t.shape, t.dtype) for t in operands]
    ctx.save_for_backward(*(operands[s] if s in needed else None for s in SLOTS), *call.arrays)


def _saved(ctx: Any) -> tuple[PartCall, Operands]:
    saved = ctx.saved_tensors
    return ctx.call.with_arrays(saved[len(SLOTS) :]), saved[: len(SLOTS)]


def _gradients(ctx: Any, wanted: Sequence[bool], gradient: Any) -> list[Any]:
    """PyTorch's gradient of a complex product has the conjugates of the other factors."""
    call, operands = _saved(ctx)
    conjugate = dense(gradient).conj()
    results: list[Any] = [None] * len(SLOTS)
    for slot in parts.differentiable_slots(call):
        if wanted[slot]:
            result = parts.cotangent(apply, call, operands, slot, conjugate, ctx.forms[slot])
            results[slot] = result.conj().resolve_conj()
    return results


class _Step:
    """What is not a tensor, in one object that `torch.func` does not look into."""

    def __init__(self, call: PartCall) -> None:
        self.call = call

    def split(self, inputs: Sequence[Any]) -> tuple[PartCall, Operands]:
        return self.call.with_arrays(inputs[len(SLOTS) :]), inputs[: len(SLOTS)]


def _prepare(ctx: Any, step: _Step, inputs: Sequence[Any]) -> None:
    _save(ctx, *step.split(inputs))
    ctx.save_for_forward(*inputs)


class _Part(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, step: _Step, *inputs: Any) -> Any:
        _prepare(ctx, step, inputs)
        return parts.run(*step.split(inputs))

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        results = _gradients(ctx, ctx.needs_input_grad[1:], gradient)
        return None, *results, *[None] * (len(ctx.needs_input_grad) - 1 - len(results))

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> Any:
        call, operands = _saved(ctx)
        if not (call.dtype.is_floating_point or call.dtype.is_complex):
            return None
        slots = [slot for slot in parts.differentiable_slots(call) if tangents[slot] is not None]
        terms = [parts.tangent(apply, call, operands, slot, tangents[slot]) for slot in slots]
        return sum(terms[1:], terms[0].clone())


class _TransformedPart(_Part):
    """The form that `torch.func` needs, which PyTorch is slower to call."""

    @staticmethod
    def forward(step: _Step, *inputs: Any) -> Any:  # type: ignore[override]
        return parts.run(*step.split(inputs))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        _prepare(ctx, inputs[0], inputs[1:])

    @staticmethod
    def vmap(batch: Any, axes: Sequence[int | None], step: _Step, *inputs: Any) -> Any:
        if batch.batch_size == 0:  # There is no member whose result could be stacked.
            like = next(tensor for tensor in inputs if tensor is not None)
            return like.new_empty((0, *step.call.shape), dtype=step.call.dtype), 0
        (call, operands), axes = step.split(inputs), axes[1:]
        if not parts.is_last_writes(call, operands):
            return parts.for_each_member(framework, apply, call, operands, axes), 0
        axes = [axes[parts.TARGET_FACTOR], *axes[len(SLOTS) :]]
        members = batching.batch_of(framework, call.encoded, [operands[parts.TARGET_FACTOR]], axes)
        return batching.last_writes(last_writes, members, call.shape, call.dtype), 0


def _arguments(call: PartCall, operands: Operands) -> list[Any]:
    *head, encoded, source = call
    target = encoded.pattern, encoded.integers, *encoded[3:]
    return [*operands, call.arrays, *head, *target, source.pattern, source.integers, source.mode]


def _decoded(arguments: Sequence[Any]) -> tuple[PartCall, Operands]:
    arrays, *rest = arguments[len(SLOTS) :]
    encoded = EncodedIndex(rest[6], rest[7], (), *rest[8:11])
    source = EncodedIndex(rest[11], rest[12], (), rest[13])
    call = PartCall._make([*rest[:6], encoded, source])
    return call.with_arrays(arrays), arguments[: len(SLOTS)]


def _run(*arguments: Any) -> Any:
    return parts.run(*_decoded(arguments))


def _run_transformed(*arguments: Any) -> Any:
    """Under torch.func the calls record themselves. An operator's tangent would be zero."""
    return apply(*_decoded(arguments))


def _infer(*arguments: Any) -> Any:
    call, operands = _decoded(arguments)
    if call.is_write:
        parts.check(call, operands)
    slots = parts.differentiable_slots(call)
    like = next(operands[slot] for slot in slots if operands[slot] is not None)
    return like.new_empty(call.shape, dtype=call.dtype)


def _backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
    others = ctx.needs_input_grad[len(SLOTS) :]
    nothing = ([None] * len(other) if isinstance(other, list) else None for other in others)
    return *_gradients(ctx, ctx.needs_input_grad, gradient), *nothing


def _set(*arguments: Any) -> None:
    call, operands = _decoded(arguments)
    tensors.refuse_unrecorded_write(operands)
    _core.set(operands[parts.X], call.encoded.index, call.part(operands), **call.options)


def prepare_inductor_for_write(x: Any) -> None:
    """Inductor takes seconds to import, so this waits for a tracer."""
    if tensors.is_fake(x):
        importlib.import_module("slicekit._frameworks.torch.inductor")


def _infer_set(*arguments: Any) -> None:
    prepare_inductor_for_write(arguments[0])
    _infer(*arguments)


overloads.define(
    "set_part", f"(Tensor(a!) x, {_SCHEMA}) -> ()", _set, _set, _infer_set, may_be_captured=False
)
for _name in overloads.define(
    "part", f"(Tensor? x, {_SCHEMA}) -> Tensor", _run, _run_transformed, _infer
):
    torch.library.register_autograd(
        _name, _backward, setup_context=lambda ctx, inputs, output: _save(ctx, *_decoded(inputs))
    )
