"""The verbs for tensors that PyTorch is differentiating or tracing. Other calls never come here."""

import sys
from collections.abc import Sequence
from typing import Any

import torch

from slicekit import _core
from slicekit._fallbacks import outputs, tensors
from slicekit._frameworks.shared.encoding import EncodedIndex, known
from slicekit._frameworks.shared.native import filling_mask
from slicekit._frameworks.shared.values import as_assigned, check_takes_plain_values, takes_fill
from slicekit._frameworks.torch import autograd, frames, operators
from slicekit._frameworks.torch.calls import Call, Embed, Get, Updated
from slicekit._frameworks.torch.conversions import as_encoded, as_shape, as_tensor, as_value


def get(x: Any, index: Any, *, out: Any = None, mode: Any = "raise", fill: Any = 0) -> Any:
    if out is not None:
        return outputs.get(x, index, out=out, mode=mode, fill=fill)
    if mode == "raise" and (result := autograd.record_plain_get(x, index)) is not None:
        return result
    has_fill = takes_fill(x, mode, fill)
    x, encoded = as_tensor(x), as_encoded(index, mode=mode)
    fill = as_value(fill, x) if has_fill else None
    if has_fill and (tensors.records_gradient(fill) or tensors.has_tangent(fill)):
        raise ValueError("fill is a constant: it cannot have a gradient")
    return _perform(Get(x.shape), encoded, x, fill)


def embed(value: Any, shape: Any, index: Any, **options: Any) -> Any:
    value, encoded = as_tensor(value), as_encoded(index, **options)
    return _perform(Embed(as_shape(shape), value.shape), encoded, value)


def updated(x: Any, index: Any, value: Any, *, reduce: Any = None, **options: Any) -> Any:
    check_takes_plain_values(x)
    x, encoded = as_tensor(x), as_encoded(index, **options)
    value = as_value(as_assigned(value, x, encoded, reduce), x, reduce, encoded)
    mask = filling_mask(encoded, x, value, reduce) if value.dtype == x.dtype else None
    if mask is not None and tensors.is_transformed(mask):  # Or a batch would go one by one.
        return torch.where(mask.to(x.device), value, x).contiguous()
    return _perform(Updated(reduce, value.shape, value.dtype), encoded, x, value)


def set(x: Any, index: Any, value: Any, *, reduce: Any = None, **options: Any) -> None:
    if not isinstance(x, torch.Tensor):
        raise TypeError(
            f"the target is a {type(x).__name__}, which cannot take what PyTorch is tracing or "
            "differentiating; make it a torch.Tensor"
        )
    check_takes_plain_values(x)
    x, encoded = as_tensor(x), as_encoded(index, **options)
    value = as_value(as_assigned(value, x, encoded, reduce), x, reduce, encoded)
    _check_writable(x)
    call = Updated(reduce, value.shape, value.dtype)
    is_plain = not any(
        t.is_conj() or t.is_neg() or tensors.is_differentiated(t) for t in (x, value)
    )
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
    is_traced = tensors.is_watched() or any(map(tensors.is_stand_in, given))
    if is_traced and not any(map(_needs_function, given)):
        return operators.dispatch(call, encoded, *operands)
    return autograd.record(call, encoded, *operands)


def _can_record_in_place(x: Any, operands: Sequence[Any]) -> bool:
    """PyTorch refuses some leaves, views and inference tensors only after they are written."""
    if x._base is not None or (x.is_leaf and x.requires_grad) or tensors.is_watched():
        return False
    return not any(
        tensors.is_stand_in(t) or _needs_function(t) or t.is_inference() for t in operands
    )


def _needs_function(tensor: Any) -> bool:
    return (
        tensors.is_inside_transform()
        or tensors.is_transformed(tensor)
        or tensors.has_tangent(tensor)
    )


frames.hide(sys.modules[__name__])
