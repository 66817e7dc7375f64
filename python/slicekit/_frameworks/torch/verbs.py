"""The verbs for tensors that PyTorch is differentiating or tracing. Other calls never come here.

The binding passes a call on before it looks at the keywords, so each verb names all that it takes.
"""

import sys
from collections.abc import Sequence
from typing import Any

import torch

from slicekit import _core
from slicekit._fallbacks import outputs, tensors
from slicekit._fallbacks.sides import names_target
from slicekit._frameworks.shared.arguments import known
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.shared.native import filling_mask
from slicekit._frameworks.shared.parts import is_part_call
from slicekit._frameworks.shared.values import as_assigned, check_takes_plain_values
from slicekit._frameworks.torch import autograd, frames, operators, part_verbs
from slicekit._frameworks.torch.calls import Call, Embed, Get, Updated
from slicekit._frameworks.torch.conversions import (
    as_encoded,
    as_fill,
    as_shape,
    as_tensor,
    as_value,
)
from slicekit._parts import Part


def get(x: Any, index: Any, *, out: Any = None, mode: Any = "raise", fill: Any = 0) -> Any:
    if out is not None:
        return outputs.get(x, index, out=out, mode=mode, fill=fill)
    if mode == "raise" and (result := autograd.record_plain_get(x, index)) is not None:
        return result
    fill = as_fill(x, index, mode, fill)
    x, encoded = as_tensor(x), as_encoded(index, mode=mode)
    return _perform(Get(x.shape), encoded, x, fill)


@names_target
def embed(
    value: Any,
    shape: Any,
    index: Any,
    *,
    reduce: Any = None,
    mode: Any = "raise",
    unique: Any = False,
    deterministic: Any = False,
) -> Any:
    options = {"mode": mode, "unique": unique, "deterministic": deterministic}
    reduce = "add" if reduce is None else reduce
    if is_part_call(index, value, reduce, include_self=reduce == "add"):
        return part_verbs.embed(value, as_shape(shape), as_encoded(index, **options), reduce)
    if reduce == "mul":
        zeros = part_verbs.zeros_for(value, as_shape(shape))
        return updated(zeros, index, value, reduce=reduce, include_self=False, **options)
    value, encoded = as_tensor(value), as_encoded(index, **options)
    return _perform(Embed(as_shape(shape), value.shape), encoded, value)


@names_target
def updated(
    x: Any,
    index: Any,
    value: Any,
    *,
    reduce: Any = None,
    include_self: Any = True,
    mode: Any = "raise",
    unique: Any = False,
    deterministic: Any = False,
) -> Any:
    options = {"mode": mode, "unique": unique, "deterministic": deterministic}
    check_takes_plain_values(x)
    x, encoded = as_tensor(x), as_encoded(index, **options)
    if is_part_call(index, value, reduce, include_self):
        return part_verbs.updated(x, encoded, value, reduce, bool(include_self))
    value = part_verbs.computed(value) if isinstance(value, Part) else value
    if reduce == "mul" and not include_self:
        x = _core.updated(x, encoded.index, 1, **encoded.options)
    value = as_value(as_assigned(value, x, encoded, reduce), x, reduce, encoded)
    mask = filling_mask(encoded, x, value, reduce) if value.dtype == x.dtype else None
    if mask is not None and tensors.is_transformed(mask):  # Or a batch would go one by one.
        return torch.where(mask.to(x.device), value, x).contiguous()
    return _perform(Updated(reduce, value.shape, value.dtype), encoded, x, value)


@names_target
def set(
    x: Any,
    index: Any,
    value: Any,
    *,
    reduce: Any = None,
    include_self: Any = True,
    mode: Any = "raise",
    unique: Any = False,
    deterministic: Any = False,
) -> None:
    options = {"mode": mode, "unique": unique, "deterministic": deterministic}
    if not isinstance(x, torch.Tensor):
        raise TypeError(
            f"the target is a {type(x).__name__}, which cannot take what PyTorch is tracing or "
            "differentiating; make it a torch.Tensor"
        )
    check_takes_plain_values(x)
    x, encoded = as_tensor(x), as_encoded(index, **options)
    _check_writable(x)
    if is_part_call(index, value, reduce, include_self):
        part_verbs.set(x, encoded, value, reduce, bool(include_self))
        return
    value = part_verbs.computed(value) if isinstance(value, Part) else value
    value = as_value(as_assigned(value, x, encoded, reduce), x, reduce, encoded)
    if reduce == "mul" and not include_self:
        x.copy_(updated(x, index, value.clone(), reduce=reduce, include_self=False, **options))
        return
    call = Updated(reduce, value.shape, value.dtype)
    is_plain = tensors.is_only_bits(x) and tensors.is_only_bits(value)
    if is_plain and tensors.is_inside_transform():
        autograd.set_inside_transform(call, encoded, x, value)
    elif is_plain:
        operators.dispatch_set(encoded, x, value, reduce)
    elif not call.keeps_operands and _can_record_in_place(x, (x, value, *encoded.arrays)):
        autograd.Set.apply(x, value, call, encoded)
    else:
        # The copies are what the gradient reads, after x and any value inside it have changed.
        operands = (x.clone(), value.clone()) if call.keeps_operands else (x, value)
        x.copy_(_perform(call, encoded, *operands))


def _check_writable(x: Any) -> None:
    """PyTorch's own copy would raise too late, or let an old value overwrite a new one."""
    tensors.refuse_immutable(x)
    is_static = None not in known((*x.shape, *x.stride()))
    if is_static and _core._may_overlap_itself(x.shape, x.stride()):
        raise ValueError(
            "assignment destination is broadcast, or has elements that may share memory; "
            "write to a copy, or use a window"
        )


def _perform(call: Call, encoded: EncodedIndex, *operands: Any) -> Any:
    given = [tensor for tensor in (*operands, *encoded.arrays) if tensor is not None]
    if tensors.goes_through_operator(given):
        return operators.dispatch(call, encoded, *operands)
    return autograd.record(call, encoded, *operands)


def _can_record_in_place(x: Any, operands: Sequence[Any]) -> bool:
    """PyTorch refuses some leaves, views and inference tensors only after they are written."""
    if x._base is not None or (x.is_leaf and x.requires_grad) or tensors.is_watched():
        return False
    return not any(
        tensors.is_stand_in(t) or tensors.needs_function(t) or t.is_inference() for t in operands
    )


frames.hide(sys.modules[__name__])
