"""`torch.ops.slicekit`, for whatever traces a program. The schemas are stored in exported ones."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from slicekit import _core
from slicekit._fallbacks import tensors
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.torch import autograd, devices, numbers, overloads, parts  # noqa: F401 (It registers one more.)
from slicekit._frameworks.torch.calls import Call, Embed, Get, Updated
from slicekit._frameworks.torch.shapes import result_shape

# The mode is called `bounds`, because PyTorch's own wrappers take an argument named `mode`.
_INDEX = (
    "str pattern, SymInt[] integers, Tensor[] arrays, str bounds, bool unique, bool deterministic"
)
_SCHEMAS = {
    "get": f"(Tensor x, Tensor? fill, {_INDEX}) -> Tensor",
    "embed": f"(Tensor value, SymInt[] shape, {_INDEX}) -> Tensor",
    "updated": f"(Tensor x, Tensor value, str? reduce, {_INDEX}) -> Tensor",
    "set": f"(Tensor(a!) x, Tensor value, str? reduce, {_INDEX}) -> ()",
}

Decoded = tuple[Call, EncodedIndex, Sequence[Any]]


def dispatch(call: Call, encoded: EncodedIndex, *operands: Any) -> Any:
    extras = (
        [] if isinstance(call, Get) else [call.shape if isinstance(call, Embed) else call.reduce]
    )
    written = None if isinstance(call, Get) else operands[-1]
    return _overload(call.name, encoded, operands, written)(*operands, *extras, *encoded)


def dispatch_set(encoded: EncodedIndex, x: Any, value: Any, reduce: str | None) -> None:
    _overload("set", encoded, (x, value), value)(x, value, reduce, *encoded)


def _overload(name: str, encoded: EncodedIndex, operands: Sequence[Any], written: Any) -> Any:
    return overloads.chosen(name, devices.is_capturable(encoded, operands, written))


def _decode_get(x: Any, fill: Any, *encoded: Any) -> Decoded:
    return Get(x.shape), EncodedIndex(*encoded), (x, fill)


def _decode_embed(value: Any, shape: Sequence[int], *encoded: Any) -> Decoded:
    return Embed(shape, value.shape), EncodedIndex(*encoded), (value,)


def _decode_updated(x: Any, value: Any, reduce: str | None, *encoded: Any) -> Decoded:
    if reduce == "mean":
        raise ValueError(
            "the operators slicekit::updated and slicekit::set have no mean; call "
            "slicekit.updated or slicekit.set, which use slicekit::part for it"
        )
    return Updated(reduce, value.shape, value.dtype), EncodedIndex(*encoded), (x, value)


def _infer(call: Call, encoded: EncodedIndex, operands: Sequence[Any]) -> Any:
    first = operands[0]
    if isinstance(call, Get):
        return first.new_empty(result_shape(first, encoded))
    shape = call.shape if isinstance(call, Embed) else first.shape
    encoded.resolve(shape, call.value_shape)
    return first.new_empty(shape)


def _register(name: str, decode: Callable[..., Decoded]) -> None:
    def run(*arguments: Any) -> Any:
        call, encoded, operands = decode(*arguments)
        return call.run(encoded, *operands)

    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        results = autograd.gradients_of(ctx, ctx.needs_input_grad, gradient)
        others = ctx.needs_input_grad[len(results) :]
        return *results, *([None] * len(o) if isinstance(o, list) else None for o in others)

    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        autograd.save(ctx, *decode(*inputs))

    for qualified in _define(name, run, lambda *arguments: _infer(*decode(*arguments))):
        torch.library.register_autograd(qualified, backward, setup_context=setup_context)


def _define(name: str, run: Any, infer: Any) -> list[str]:
    return overloads.define(name, _SCHEMAS[name], run, run, infer)


def _set(x: Any, value: Any, reduce: Any, *index: Any) -> None:
    tensors.refuse_unrecorded_write((x, value))
    _, encoded, _ = _decode_updated(x, value, reduce, *index)
    _core.set(x, encoded.index, value, reduce=reduce, **encoded.options)


def _infer_set(x: Any, *arguments: Any) -> None:
    parts.prepare_inductor_for_write(x)
    _infer(*_decode_updated(x, *arguments))


_register("get", _decode_get)
_register("embed", _decode_embed)
_register("updated", _decode_updated)
_define("set", _set, _infer_set)
