"""The conventions on what PyTorch or JAX is differentiating or tracing, and on arrays in files.

The engine applies a convention's rules to stand-ins for those arrays, and asks the functions here
what it must know of them. What is left is one call of a verb, which takes them as they are.
"""

import importlib
import math
import sys
from typing import Any, NamedTuple

import numpy as np

from slicekit import _core
from slicekit._fallbacks.ndarrays import dtype_named, refuse_float_index
from slicekit._fallbacks.objects import is_read_in_part
from slicekit._files.arrays import LazyArray
from slicekit._frameworks.shared.arguments import known, leaves
from slicekit._index import map_positions

get = _core.get


class VerbCall(NamedTuple):
    """A call of `updated`, or of `get` if there is no value."""

    x: Any
    index: Any
    mode: Any
    value: Any = None
    reduce: Any = None
    unique: bool = False


def call(convention: Any, arguments: tuple[Any, ...]) -> Any:
    bridge = _framework_of(arguments)
    if bridge is not None:
        bridge.refuse_unsafe_tracer()
    x, index, mode, value, reduce, unique = VerbCall(*convention.translate(arguments))
    try:
        if bridge is not None and mode == "raise":
            index = bridge.checked_index(x, index)
        if value is None:
            return _core.get(x, index, mode=mode)
        return _core.updated(x, index, value, reduce=reduce, mode=mode, unique=unique)
    except IndexError as error:
        raise _core.PositionError(str(error)) from None


def described(operand: Any) -> tuple[Any, list[int | None], Any] | None:
    """What a stand-in is for, its shape and its type. None for what needs no stand-in."""
    if not _is_stored(operand):
        bridge = _framework_of(operand)
        if bridge is None:
            return None
        if isinstance(operand, bridge.SYMBOLS):
            return operand, [], _numpy_type(bridge.as_array(operand).dtype)
        operand = bridge.as_array(operand)
    return operand, known(operand.shape), _numpy_type(operand.dtype)


def described_index(index: Any) -> Any:
    """The index without any value of a framework's, which is enough to check its form."""
    return map_positions(_described_item, index)


def reads_part_of_file(arguments: tuple[Any, ...]) -> bool:
    """A program that gets its index only when it runs keeps all of x, as a constant."""
    return _is_stored(arguments[0]) and not any(
        isinstance(leaf, _core.Tensor) and leaf._is_traced for leaf in leaves(arguments)
    )


def integer_of(bound: Any, name: str) -> int:
    integer: int | None = _framework_of(bound).integer_of(bound)
    if integer is None:
        raise TypeError(
            f"a bound of {name.replace('_', '.', 1)} must be known while tracing, because the "
            "result's shape depends on it; for a traced start with a constant size, use "
            "slicekit.xla.dynamic_slice or slicekit.window"
        )
    return integer


def padded(mask: Any, shape: tuple[int, ...]) -> Any:
    size, (length,) = math.prod(shape), mask.shape
    if length > size:
        raise ValueError(
            f"a traced condition cannot be longer than the {size} elements that there are, "
            f"but has {length}"
        )
    return (mask if length == size else _core.embed(mask, size, slice(length))).reshape(shape)


def _is_stored(operand: Any) -> bool:
    return isinstance(operand, LazyArray) or is_read_in_part(operand)


def _numpy_type(dtype: Any) -> np.dtype[Any]:
    """Of a type that NumPy lacks, such as JAX's keys, a rule asks only whether it is another."""
    try:
        return dtype_named(dtype)
    except TypeError:
        return np.dtype([(str(dtype), "u1")])


def _described_item(item: Any) -> Any:
    if _framework_of(item) is None:
        return item
    if isinstance(item, slice):
        refuse_float_index(item)
        return slice(None)
    array = _framework_of(item).as_array(item)
    return _core.Spec(known(array.shape), _numpy_type(array.dtype))


def _framework_of(part: Any) -> Any:
    """The bridge's module for the first framework with an array or a symbol in `part`, or None."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    for leaf in leaves(part):
        if torch and isinstance(leaf, torch.Tensor | torch.SymInt | torch.SymFloat | torch.SymBool):
            return importlib.import_module("slicekit._frameworks.torch.conventions")
        if jax and isinstance(leaf, jax.Array):
            return importlib.import_module("slicekit._frameworks.jax.conventions")
    return None
