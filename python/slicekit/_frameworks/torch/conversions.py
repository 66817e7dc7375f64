"""A call's other operands as tensors, so that PyTorch can save and trace them."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from slicekit import _core
from slicekit._fallbacks import gpus, tensors
from slicekit._fallbacks.ndarrays import dtype_named, index_array
from slicekit._fallbacks.scales import NUMBERS
from slicekit._frameworks.shared.arguments import items_in, leaves, lengths_in
from slicekit._frameworks.shared.encoding import EncodedIndex, encode_index
from slicekit._frameworks.shared.values import refuse_tensor_gradient, takes_fill
from slicekit._frameworks.torch import devices, numbers
from slicekit._frameworks.torch.framework import cast
from slicekit._index import Along, Segments, Window

_SYMBOLS = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}


@dataclass
class NumpyScalar:
    """What Dynamo has made of a NumPy scalar, or of a NumPy array with no axes."""

    tensor: Any


def as_tensor(array: Any) -> Any:
    """Another library's array is copied, because PyTorch would not notice a write into it."""
    if isinstance(array, torch.Tensor):
        tensors.refuse_unsupported(array)
        return array
    refuse_tensor_gradient(array)
    if (gpu := gpus.gpu_of(array)) is not None:
        return devices.copied_on_gpu(array, gpu)
    return tensors.from_numpy(_core.get(np.asanyarray(array), ...))


def as_value(value: Any, x: Any, reduce: Any = None, encoded: EncodedIndex | None = None) -> Any:
    """A tensor that the engine treats as it would `value`. A fill has no index."""
    is_scalar = isinstance(value, np.generic | NumpyScalar)
    has_arrays = is_scalar and encoded is not None and encoded.resolve(x.shape).has_arrays
    if _needs_no_conversion(value):
        return as_tensor(value)
    if isinstance(value, NumpyScalar) and (has_arrays or reduce):
        tensor = value.tensor
    elif type(value) in _SYMBOLS:
        tensor = numbers.converted(value, x.dtype, reduce)
    elif is_traced(value):
        return _stacked(value, _common_type(value) if reduce else x.dtype, x.device)
    else:
        refuse_tensor_gradient(value)
        return devices.constant_for(_core._value(value, x.dtype, reduce, has_arrays), x, reduce)
    return tensor if devices.stays_on_host(x, reduce) else tensor.to(x.device)


def as_fill(x: Any, index: Any, mode: Any, fill: Any) -> Any:
    """None for the default."""
    if not takes_fill(x, index, mode, fill):
        return None
    fill = as_value(fill, x if isinstance(x, torch.Tensor) else as_tensor(x))
    if tensors.records_gradient(fill) or tensors.has_tangent(fill):
        raise ValueError("fill is a constant: it cannot have a gradient")
    return fill


def as_scale(scale: Any, x: Any) -> Any:
    """A part's scale as a tensor that the engine treats as it would the scale itself."""
    kind = _SYMBOLS.get(type(scale), type(scale))
    if isinstance(scale, torch.Tensor):
        return as_tensor(scale)
    # Any array can be multiplied into complex numbers, so it keeps its own type.
    name = _core._scale_target(kind(), x.dtype).name if kind in NUMBERS else "complex128"
    dtype = getattr(torch, name)
    return as_value(scale, x.new_empty((), dtype=dtype), "mul")


def _needs_no_conversion(operand: Any) -> bool:
    """True for a tensor, and for what NumPy cannot read because it is on a GPU."""
    return isinstance(operand, torch.Tensor) or gpus.gpu_of(operand) is not None


def as_encoded(index: Any, **options: Any) -> EncodedIndex:
    for item in items_in(index):
        if isinstance(item, slice):
            _refuse_jit_traced("a slice's bound", item.start, item.stop, item.step)
        elif isinstance(item, Window):
            _refuse_jit_traced("a window's size", item.size)
        elif isinstance(item, Along):
            _refuse_jit_traced("the axis of along", item.axis)
        elif isinstance(item, Segments):
            _refuse_jit_traced("the total of segments", item.total)
    return encode_index(index, _as_index_array, torch.SymInt, **options)


def as_shape(shape: Any) -> list[Any]:
    lengths = lengths_in(shape)
    _refuse_jit_traced("embed's shape", *lengths)
    return [n if isinstance(n, torch.SymInt) else operator.index(n) for n in lengths]


def _refuse_jit_traced(role: str, *integers: Any) -> None:
    """That tracer gives lengths as tensors, and stores an operator's integers as constants."""
    if torch.jit.is_tracing() and any(isinstance(n, torch.Tensor) for n in integers):
        raise TypeError(
            f"{role} comes from a tensor or its shape, and torch.jit.trace would keep its present "
            "value for every input; use torch.export, or int() if it never changes"
        )


def _as_index_array(item: Any) -> Any:
    if isinstance(item, torch.SymInt):
        return torch.scalar_tensor(item, dtype=torch.int64)
    if isinstance(item, list | tuple) and is_traced(item):
        return torch.stack([_as_index_array(element) for element in item])
    return as_tensor(item if _needs_no_conversion(item) else index_array(item))


def _stacked(value: Any, dtype: Any, device: Any) -> Any:
    """As `numpy.array(value, dtype)`, which casts arrays but takes a lone element as a number."""
    if not is_traced(value):
        tensor = tensors.from_numpy(_core._value([value], dtype, None, False)[0, ...])
    elif isinstance(value, list | tuple):
        parts = [_stacked(element, dtype, device) for element in value]
        if any(part.shape != parts[0].shape for part in parts):
            raise ValueError("the value is a list whose elements have different shapes")
        tensor = torch.stack(parts)
    elif isinstance(value, NumpyScalar):
        tensor = numbers.converted(value.tensor, dtype, is_numpy=True)
    elif isinstance(value, torch.Tensor) and (value.ndim or _are_inexact(value.dtype, dtype)):
        tensor = cast(as_tensor(value), dtype)
    else:
        tensor = numbers.converted(value, dtype)
    return tensor.to(device)


def _common_type(value: Any) -> Any:
    """The type of `numpy.array(value)`."""

    def type_of(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor | NumpyScalar):
            return dtype_named((leaf.tensor if isinstance(leaf, NumpyScalar) else leaf).dtype)
        return _SYMBOLS.get(type(leaf)) or np.asarray(leaf).dtype

    common = np.result_type(*map(type_of, leaves(value)))
    if not hasattr(torch, common.name):
        raise TypeError(f"PyTorch has no type for a value of {common}")
    return getattr(torch, common.name)


def is_traced(value: Any) -> bool:
    """True if it is, or holds, something that NumPy must not read."""
    return any(isinstance(leaf, (torch.Tensor, NumpyScalar, *_SYMBOLS)) for leaf in leaves(value))


def _are_inexact(*dtypes: Any) -> bool:
    return all(dtype.is_floating_point or dtype.is_complex for dtype in dtypes)
