"""A call's other operands as tensors, so that PyTorch can save and trace them."""

from typing import Any

import numpy as np
import torch

from slicekit import _core
from slicekit._bridges import tensors
from slicekit._bridges.ndarrays import dtype_named, index_array
from slicekit._bridges.shared.places import Place, place_of

_SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)


def as_tensor(array: Any, device: Any = "cpu") -> Any:
    """Another library's array is copied, because PyTorch would not notice a write into it."""
    if isinstance(array, torch.Tensor):
        tensors.refuse_unsupported(array)
        return array
    if isinstance(array, _core.Tensor) and array.requires_grad:
        raise TypeError("a slicekit.Tensor's gradient cannot flow through PyTorch's autograd")
    return _from_numpy(_core.get(np.asanyarray(array), ...)).to(device)


def as_value(value: Any, x: Any, reduce: Any = None) -> Any:
    """A list or a number is converted as the engine does it for the target x."""
    if isinstance(value, _SYMBOLS):
        if isinstance(value, torch.SymInt) and not _is_inexact(x) and x.dtype != torch.bool:
            _check_fits(value, x.dtype)
        is_refused = reduce and isinstance(value, torch.SymFloat) and not _is_inexact(x)
        return torch.scalar_tensor(value, dtype=None if is_refused else x.dtype, device=x.device)
    if isinstance(value, list | tuple) and _holds_tensors(value):
        return torch.stack([as_value(element, x, reduce) for element in value])
    is_number = type(value) in (bool, int, float, complex)
    if hasattr(value, "__dlpack__") or (reduce and not is_number):
        return as_tensor(value, x.device)
    # NumPy alone has no type for PyTorch's narrowest floats, which take any real number.
    is_narrow = x.is_floating_point() and x.element_size() <= 2
    converted = np.zeros(np.shape(value), np.float64 if is_narrow else dtype_named(x.dtype))
    _core.set(converted, ..., value, reduce="add" if reduce else None)  # Refuses what it should.
    _core.set(converted, ..., value)
    return _from_numpy(converted).to(x.device, x.dtype)


def as_place(index: Any, **options: Any) -> Place:
    return place_of(index, _as_index_array, torch.SymInt, **options)


def _as_index_array(item: Any) -> Any:
    if isinstance(item, list | tuple) and _holds_tensors(item):
        return torch.stack([_as_index_array(element) for element in item])
    if isinstance(item, torch.SymInt):
        return torch.scalar_tensor(item, dtype=torch.int64)
    return as_tensor(item if isinstance(item, torch.Tensor) else index_array(item))


def _holds_tensors(sequence: Any) -> bool:
    return any(
        _holds_tensors(e)
        if isinstance(e, list | tuple)
        else isinstance(e, (torch.Tensor, *_SYMBOLS))
        for e in sequence
    )


def _check_fits(integer: Any, dtype: Any) -> None:
    if dtype != torch.int64 and not torch.iinfo(dtype).min <= integer <= torch.iinfo(dtype).max:
        raise OverflowError(f"Python integer {int(integer)} out of bounds for {dtype}")


def _is_inexact(x: Any) -> bool:
    return bool(x.is_floating_point() or x.is_complex())


def _from_numpy(array: Any) -> Any:
    """The array is new and contiguous. PyTorch takes ml_dtypes' types only as bits."""
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    if native.dtype.isbuiltin != 2:
        return torch.from_numpy(native)
    return torch.from_numpy(native.view(f"u{native.itemsize}")).view(
        getattr(torch, native.dtype.name)
    )
