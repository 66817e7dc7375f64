"""PyTorch's tensors whose bits are not the whole story. This module does not import PyTorch."""

import functools
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

from slicekit import _core


def _torch() -> Any:
    return sys.modules["torch"]


@functools.cache
def watchers() -> tuple[Callable[[], object], ...]:
    """One of these is true while PyTorch must see every operation, even on a plain tensor."""
    torch = _torch()
    of_torchscript = (torch._C._is_tracing,) if hasattr(torch.jit, "trace") else ()
    return torch._C._len_torch_dispatch_stack, *of_torchscript


def ordinary_keys() -> Any:
    """The dispatch keys of a CPU tensor that is nothing but its memory."""
    engine, keys = _torch()._C, _torch()._C.DispatchKey
    ordinary = keys.CPU, keys.ADInplaceOrView, keys.AutogradCPU, keys.AutocastCPU
    return functools.reduce(operator.or_, map(engine.DispatchKeySet, ordinary))


def is_watched() -> bool:
    return any(watcher() for watcher in watchers())


def records_gradient(tensor: Any) -> bool:
    return bool(tensor.requires_grad and _torch().is_grad_enabled())


def has_tangent(tensor: Any) -> bool:
    is_batched = _torch()._C._functorch.is_batchedtensor(tensor)  # It cannot be asked.
    return not is_batched and _torch().autograd.forward_ad.unpack_dual(tensor).tangent is not None


def is_inside_transform() -> bool:
    return bool(_torch()._C._are_functorch_transforms_active())


def is_transformed(tensor: Any) -> bool:
    """Inside `torch.func`'s `vmap`, `grad` or `jvp`."""
    functorch = _torch()._C._functorch
    return bool(functorch.is_batchedtensor(tensor) or functorch.is_gradtrackingtensor(tensor))


def is_differentiated(tensor: Any) -> bool:
    functorch = _torch()._C._functorch
    if functorch.is_batchedtensor(tensor):
        return is_differentiated(functorch.get_unwrapped(tensor))
    return records_gradient(tensor) or is_transformed(tensor) or has_tangent(tensor)


def is_only_bits(tensor: Any) -> bool:
    """False if it is differentiated, or is lazily conjugated or negated."""
    return not (tensor.is_conj() or tensor.is_neg() or is_differentiated(tensor))


def is_fake(tensor: Any) -> bool:
    """One of the tensors with no values that `torch.compile` and `torch.export` trace with."""
    kinds = _torch()._subclasses
    return isinstance(tensor, kinds.FakeTensor | kinds.functional_tensor.FunctionalTensor)


def is_stand_in(tensor: Any) -> bool:
    """Only an operator can take it."""
    torch = _torch()
    is_wrapped = torch._is_functional_tensor(tensor) or torch._C._functorch.is_legacy_batchedtensor(
        tensor
    )
    return bool(is_fake(tensor) or tensor.is_meta or is_wrapped)


def needs_function(tensor: Any) -> bool:
    """Only an `autograd.Function` can take it."""
    return is_inside_transform() or is_transformed(tensor) or has_tangent(tensor)


def goes_through_operator(given: Sequence[Any]) -> bool:
    return (is_watched() or any(map(is_stand_in, given))) and not any(map(needs_function, given))


def refuse_unrecorded_write(operands: Sequence[Any]) -> None:
    is_recorded = any(operand is not None and records_gradient(operand) for operand in operands)
    if is_recorded and not is_inside_transform():
        raise RuntimeError(
            "this write was traced for tensors that require no gradient, so it cannot record one; "
            "trace it again, or call it under torch.no_grad()"
        )


def why_pytorch_is_needed(tensor: Any) -> str | None:
    refuse_unsupported(tensor)
    if is_transformed(tensor):
        return "the tensor is inside one of torch.func's transforms"
    if records_gradient(tensor):
        return "the tensor requires a gradient"
    if is_stand_in(tensor) or is_watched():
        return "the tensor is a meta tensor, or is traced by PyTorch"
    return "the tensor has a forward-mode tangent" if has_tangent(tensor) else None


@functools.cache
def _mislabelled_types() -> frozenset[Any]:
    names = (f"{kind}{bits}" for kind in ("int", "uint") for bits in range(1, 8))
    return frozenset(getattr(_torch(), name) for name in names)


def refuse_unsupported(tensor: Any) -> None:
    torch = _torch()
    if tensor.is_nested:
        kind = "nested tensors"
    elif tensor.layout != torch.strided:
        kind = f"sparse and other tensors with layout {tensor.layout}"
    elif tensor.is_quantized:
        kind = "quantized tensors"
    elif tensor.dtype in _mislabelled_types():
        raise TypeError(
            f"tensors of {tensor.dtype} are not supported: DLPack takes them for 8-bit integers; "
            "view them as torch.uint8"
        )
    elif type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__ or is_fake(tensor):
        return
    elif type(tensor).__module__.startswith("torch.distributed"):
        kind = f"distributed tensors ({type(tensor).__name__})"
    else:
        kind = f"tensors of class {type(tensor).__name__}"
    raise TypeError(f"{kind} are not supported: their elements are not plain strided memory")


def refuse_immutable(tensor: Any) -> None:
    if tensor._is_zerotensor():
        raise RuntimeError("autograd's zero tensors are immutable; write to a clone")
    if tensor.is_inference() and not _torch().is_inference_mode_enabled():
        raise RuntimeError(
            "an inference tensor cannot be written outside inference mode; write to a clone"
        )


def from_numpy(array: Any) -> Any:
    """The array is new and contiguous. PyTorch takes ml_dtypes' types only as bits."""
    torch, native = _torch(), array.astype(array.dtype.newbyteorder("="), copy=False)
    if native.dtype.isbuiltin != 2:
        return torch.from_numpy(native.view(native.dtype.str))  # PyTorch refuses `ulonglong`.
    bits = torch.from_numpy(native.view(f"u{native.itemsize}"))
    return bits.view(getattr(torch, native.dtype.name))


def plain_tensor(tensor: Any) -> tuple[Any, bool]:
    """A tensor whose bits are its values, and whether that took a copy."""
    if tensor._is_zerotensor():  # Autograd's zeros, which have no memory.
        zero = _torch().zeros((), dtype=tensor.dtype, device=tensor.device)
        return zero.expand(tensor.shape), True
    if tensor.numel() and not tensor.untyped_storage().nbytes():
        raise TypeError("tensors whose storage has been freed are not supported")
    is_lazy = tensor.is_conj() or tensor.is_neg()
    # A transform would wrap even this plain tensor's results.
    with _torch()._C._DisableFuncTorch():
        return tensor.detach().resolve_conj().resolve_neg(), is_lazy


def write(x: Any, index: object, value: object, **options: Any) -> None:
    """`set` for a tensor that is lazily conjugated or negated."""
    refuse_immutable(x)
    changed = _core.updated(x, index, value, **options)
    mode = options.get("mode", "raise")
    part, stored = _core.get(changed, index, mode=mode), x
    if x.is_conj():
        part, stored = part.conj_physical(), stored.conj()
    if x.is_neg():
        part, stored = part.neg(), stored._neg_view()
    _core.set(stored, index, part, mode=mode)
