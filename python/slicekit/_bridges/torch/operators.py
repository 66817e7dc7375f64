"""`torch.ops.slicekit`, for whatever traces a program. The schemas are stored in exported ones."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import torch

from slicekit import _core
from slicekit._bridges import tensors
from slicekit._bridges.shared.places import Place
from slicekit._bridges.torch import autograd, numbers  # noqa: F401 (It registers its operator.)
from slicekit._bridges.torch.calls import Call, Embed, Get, Updated
from slicekit._bridges.torch.shapes import result_shape

# The mode is called `bounds`, because PyTorch's own wrappers take an argument named `mode`.
_PLACE = (
    "str pattern, SymInt[] integers, Tensor[] arrays, str bounds, bool unique, bool deterministic"
)
_SCHEMAS = {
    "get": f"(Tensor x, Tensor? fill, {_PLACE}) -> Tensor",
    "embed": f"(Tensor value, SymInt[] shape, {_PLACE}) -> Tensor",
    "updated": f"(Tensor x, Tensor value, str? reduce, {_PLACE}) -> Tensor",
    "set": f"(Tensor(a!) x, Tensor value, str? reduce, {_PLACE}) -> ()",
}

Decoded = tuple[Call, Place, Sequence[Any]]


def dispatch(call: Call, place: Place, *operands: Any) -> Any:
    extras = (
        [] if isinstance(call, Get) else [call.shape if isinstance(call, Embed) else call.reduce]
    )
    return getattr(torch.ops.slicekit, call.name).default(*operands, *extras, *place)


def _decode_get(x: Any, fill: Any, *place: Any) -> Decoded:
    return Get(x.shape), Place(*place), (x, fill)


def _decode_embed(value: Any, shape: Sequence[int], *place: Any) -> Decoded:
    return Embed(shape, value.shape), Place(*place), (value,)


def _decode_updated(x: Any, value: Any, reduce: str | None, *place: Any) -> Decoded:
    return Updated(reduce, value.shape, value.dtype), Place(*place), (x, value)


def _infer(call: Call, place: Place, operands: Sequence[Any]) -> Any:
    first = operands[0]
    if isinstance(call, Get):
        return first.new_empty(result_shape(first, place))
    shape = call.shape if isinstance(call, Embed) else first.shape
    place.resolve(shape, call.value_shape)
    return first.new_empty(shape)


def _register(name: str, decode: Callable[..., Decoded]) -> None:
    def run(*arguments: Any) -> Any:
        call, place, operands = decode(*arguments)
        return call.run(place, *operands)

    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        results = autograd.gradients_of(ctx, ctx.needs_input_grad, gradient)
        others = ctx.needs_input_grad[len(results) :]
        return *results, *([None] * len(o) if isinstance(o, list) else None for o in others)

    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        autograd.save(ctx, *decode(*inputs))

    _define(name, run, lambda *arguments: _infer(*decode(*arguments)))
    torch.library.register_autograd(f"slicekit::{name}", backward, setup_context=setup_context)


def _define(name: str, run: Any, infer: Any) -> None:
    qualified = f"slicekit::{name}"
    torch.library.define(qualified, _SCHEMAS[name], tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(qualified, "default", run)
    torch.library.register_fake(qualified, infer)
    # Under torch.func the verbs record themselves. An operator's tangent would be zero.
    torch.library.impl(qualified, "FuncTorchDynamicLayerFrontMode", run)


def _set(x: Any, value: Any, reduce: Any, *parts: Any) -> None:
    is_recorded = tensors.records_gradient(x) or tensors.records_gradient(value)
    if is_recorded and not tensors.is_inside_transform():
        raise RuntimeError(
            "this write was traced for tensors that require no gradient, so it cannot record one; "
            "trace it again, or call it under torch.no_grad()"
        )
    place = Place(*parts)
    _core.set(x, place.index, value, reduce=reduce, **place.options)


def _infer_set(x: Any, *arguments: Any) -> None:
    if tensors.is_fake(x):  # Inductor takes seconds to import, so this waits for a tracer.
        importlib.import_module("slicekit._bridges.torch.inductor")
    _infer(*_decode_updated(x, *arguments))


_register("get", _decode_get)
_register("embed", _decode_embed)
_register("updated", _decode_updated)
_define("set", _set, _infer_set)
