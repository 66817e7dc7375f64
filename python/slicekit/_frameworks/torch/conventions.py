"""What `_frameworks.conventions` needs of PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from slicekit import _core
from slicekit._fallbacks import tensors
from slicekit._frameworks.shared.arguments import is_mask, known
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.torch.conversions import as_encoded, as_tensor
from slicekit._index import map_positions

_TYPES = {torch.SymInt: torch.int64, torch.SymFloat: torch.float64, torch.SymBool: torch.bool}
SYMBOLS = tuple(_TYPES)


def as_array(operand: Any) -> Any:
    if isinstance(operand, SYMBOLS):
        return torch.scalar_tensor(operand, dtype=_TYPES[type(operand)])
    if isinstance(operand, list | tuple) and operand:
        return torch.stack([as_array(element) for element in operand])
    return as_tensor(operand)


def integer_of(bound: Any) -> int | None:
    """Reading a symbol makes PyTorch guard on its value. None for a tensor that has no value."""
    functorch, inner = torch._C._functorch, bound
    while isinstance(inner, torch.Tensor) and functorch.is_gradtrackingtensor(inner):
        inner = functorch.get_unwrapped(inner)
    is_tensor = isinstance(inner, torch.Tensor)
    if is_tensor and (tensors.is_stand_in(inner) or tensors.is_transformed(inner)):
        return None
    return int(bound)


def refuse_unsafe_tracer() -> None:
    if torch.jit.is_tracing():
        raise TypeError(
            "torch.jit.trace cannot record a convention: its rules depend on lengths, which the "
            "trace would not check; use torch.export or torch.compile"
        )


def checked_index(x: Any, index: Any) -> Any:
    """The same index, such that a traced program rejects a bad position with a ValueError."""
    if not tensors.is_watched() or tensors.is_inside_transform():
        return index
    shape = list(x.shape if hasattr(x, "shape") else np.shape(x))
    encoded = as_encoded(map_positions(lambda item: _checkable(item, None in known(shape)), index))
    if all(map(is_mask, encoded.arrays)):
        return index
    arrays = torch.ops.slicekit.checked.default(
        shape, encoded.pattern, encoded.integers, encoded.arrays
    )
    return encoded._replace(arrays=arrays).index


def _checkable(item: Any, has_symbolic_shape: bool) -> Any:
    """A position that only the run can check must be a tensor, to pass through the operator."""
    if isinstance(item, torch.SymInt) or (has_symbolic_shape and type(item) is int):
        return torch.scalar_tensor(item, dtype=torch.int64)
    return item


def _checked(shape: Sequence[int], pattern: str, integers: Any, arrays: Any) -> list[Any]:
    """The verb reads the copies, so no compiler can drop the check or put it after the verb."""
    try:
        _core.shape(shape, EncodedIndex(pattern, integers, arrays).index)
    except IndexError as error:
        raise _core.PositionError(str(error)) from None
    return [array.clone(memory_format=torch.contiguous_format) for array in arrays]


def _infer_checked(shape: Sequence[int], pattern: str, integers: Any, arrays: Any) -> list[Any]:
    return [array.new_empty(array.shape) for array in arrays]


# Exported programs store this schema. The check waits for a GPU, so no CUDA graph can hold it.
torch.library.define(
    "slicekit::checked",
    "(SymInt[] shape, str pattern, SymInt[] integers, Tensor[] arrays) -> Tensor[]",
    tags=[torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe],
)
torch.library.impl("slicekit::checked", "default", _checked)
torch.library.register_fake("slicekit::checked", _infer_checked)
