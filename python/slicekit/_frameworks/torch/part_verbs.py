"""The writing verbs for a part, a mean or no old values, where x and its index are converted."""

from collections.abc import Sequence
from typing import Any

import torch

from slicekit import _core
from slicekit._fallbacks import tensors
from slicekit._fallbacks.parts import in_memory
from slicekit._fallbacks.scales import promoted_type
from slicekit._fallbacks.sides import on_part_side
from slicekit._frameworks.shared import parts as shared
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.shared.parts import Operands, PartCall
from slicekit._frameworks.torch import parts
from slicekit._frameworks.torch.conversions import (
    as_encoded,
    as_fill,
    as_scale,
    as_tensor,
    as_value,
)
from slicekit._frameworks.torch.framework import framework
from slicekit._parts import Part


def embed(value: Any, shape: Sequence[Any], encoded: EncodedIndex, reduce: Any) -> Any:
    part = _converted(value if isinstance(value, Part) else Part(value, ()))
    return parts.apply(*_call("embed", None, shape, _dtype_of(part), encoded, part, reduce, False))


def updated(x: Any, encoded: EncodedIndex, value: Any, reduce: Any, include_self: bool) -> Any:
    return parts.apply(*_write(x, encoded, value, reduce, include_self))


def set(x: Any, encoded: EncodedIndex, value: Any, reduce: Any, include_self: bool) -> None:
    call, operands = _write(x, encoded, value, reduce, include_self)
    given = [tensor for tensor in operands if tensor is not None]
    if all(map(tensors.is_only_bits, given)) and not tensors.is_inside_transform():
        parts.dispatch_set(call, operands)
        return
    # The copies are what the gradient reads, after x and anything inside it have changed.
    needed = shared.needed_slots(call, [t is not None and t.requires_grad for t in operands])
    is_copied = [
        slot in needed and t is not None and _root(t) is _root(x) for slot, t in enumerate(operands)
    ]
    x.copy_(
        parts.apply(
            call,
            [t.clone() if copied else t for t, copied in zip(operands, is_copied, strict=True)],
        )
    )


def computed(part: Part) -> Any:
    """For a product, whose gradient needs each of its factors anyway."""
    part = _converted(part)
    working = getattr(torch, _core._working_type(_dtype_of(part)).name)
    fill = 0 if part.fill is None else part.fill
    return shared.product(
        framework, Part(part.x, part.index, scale=part.scale, mode=part.mode, fill=fill), working
    )


def zeros_for(value: Any, shape: Sequence[Any]) -> Any:
    part = _converted(value if isinstance(value, Part) else Part(value, ()))
    return part.x.new_zeros(shape, dtype=_dtype_of(part))


def _write(
    x: Any, encoded: EncodedIndex, value: Any, reduce: Any, include_self: bool
) -> tuple[PartCall, Operands]:
    part = (
        value
        if isinstance(value, Part)
        else Part(as_value(value, x, reduce, encoded).to(x.device), ())
    )
    return _call("updated", x, x.shape, x.dtype, encoded, _converted(part), reduce, include_self)


def _call(
    verb: str,
    x: Any,
    shape: Any,
    dtype: Any,
    encoded: EncodedIndex,
    part: Part,
    reduce: Any,
    include_self: bool,
) -> tuple[PartCall, Operands]:
    _core._option_numbers(reduce, encoded.mode)
    is_deterministic = encoded.deterministic or torch.are_deterministic_algorithms_enabled()
    encoded = encoded._replace(deterministic=is_deterministic)
    source = on_part_side(part, lambda: as_encoded(part.index, mode=part.mode))
    call = PartCall(verb, list(shape), dtype, reduce, include_self, True, encoded, source)
    return call, [x, part.x, part.scale, part.fill, None, None, None]


def _converted(part: Part) -> Part:
    """Its x and scale are tensors. Its fill is one too, or None for the default."""
    part = in_memory(part)
    fill, x = as_fill(part.x, part.index, part.mode, part.fill), as_tensor(part.x)
    scale = None if part.scale is None else as_scale(part.scale, x)
    return Part(x, part.index, scale=scale, mode=part.mode, fill=fill)


def _dtype_of(part: Part) -> Any:
    return part.x.dtype if promoted_type(part.x.dtype, part.scale) is None else part.scale.dtype


def _root(tensor: Any) -> Any:
    return tensor if tensor._base is None else tensor._base
