"""PyTorch's tensors whose bits are not the whole story. This module does not import PyTorch."""

import sys
from typing import Any

from slicekit import _core


def refuse_without_memory(tensor: Any) -> None:
    torch = sys.modules["torch"]
    if tensor.is_nested:
        kind = "nested tensors"
    elif tensor.layout != torch.strided:
        kind = f"tensors with layout {tensor.layout}"
    elif tensor.is_quantized:
        kind = "quantized tensors"
    elif tensor.is_meta:
        kind = "meta tensors"
    elif torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        kind = "tensors inside torch.func's transforms"
    elif type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        kind = f"tensors of class {type(tensor).__name__}"
    elif tensor.numel() and not tensor._is_zerotensor() and not tensor.untyped_storage().nbytes():
        kind = "tensors whose storage has been freed"
    else:
        return
    raise TypeError(f"{kind} are not supported: their elements are not plain strided memory")


def plain_tensor(tensor: Any) -> tuple[Any, bool]:
    """A tensor whose bits are its values, and whether that took a copy."""
    refuse_without_memory(tensor)
    torch = sys.modules["torch"]
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise RuntimeError("the tensor has a forward-mode tangent, which slicekit does not record")
    if tensor._is_zerotensor():  # Autograd's zeros, which have no memory.
        return torch.zeros((), dtype=tensor.dtype).expand(tensor.shape), False
    if tensor.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(
            "the tensor requires a gradient, which slicekit does not record; "
            "pass tensor.detach(), or call it under torch.no_grad()"
        )
    is_lazy = tensor.is_conj() or tensor.is_neg()
    return tensor.detach().resolve_conj().resolve_neg(), is_lazy


def write(x: Any, index: object, value: object, **options: Any) -> None:
    """`set` for a tensor that is lazily conjugated or negated."""
    changed = _core.updated(x, index, value, **options)
    mode = options.get("mode", "raise")
    part, stored = _core.get(changed, index, mode=mode), x
    if x.is_conj():
        part, stored = part.conj_physical(), stored.conj()
    if x.is_neg():
        part, stored = part.neg(), stored._neg_view()
    _core.set(stored, index, part, mode=mode)
