"""What an eager call asks of a value and its target, for calls that the engine sees only later."""

from typing import Any

import numpy as np

from slicekit import _core
from slicekit._fallbacks import objects
from slicekit._frameworks.shared.arguments import is_mask, items_in, known
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._index import Window


def check_takes_plain_values(x: Any) -> None:
    """A tracer's stand-in for x would no longer have its class."""
    if objects.has_own_assignment(x):
        objects.refuse_own_assignment(x)


def reads_fill(index: Any, mode: Any) -> bool:
    """`Selection.reads_fill`, in code that Dynamo can trace: it cannot call the engine."""
    windows = [item for item in items_in(index) if isinstance(item, Window)]
    return mode == "drop" or any(window.lengths is not None for window in windows)


def takes_fill(x: Any, index: Any, mode: Any, fill: Any) -> bool:
    """False for the default, which means no bits set, also in a type that has no zero."""
    if (type(fill) is int and fill == 0) or not reads_fill(index, mode):
        return False
    check_takes_plain_values(x)
    return True


def refuse_tensor_gradient(operand: Any) -> None:
    if isinstance(operand, _core.Tensor) and operand.requires_grad:
        raise TypeError("a slicekit.Tensor's gradient cannot flow through PyTorch or JAX")


def as_assigned(value: Any, x: Any, encoded: EncodedIndex, reduce: Any) -> Any:
    """The engine says where a bool takes the one element of an array that has axes."""
    if reduce is not None or not is_mask(x) or set(known(getattr(value, "shape", ()))) != {1}:
        return value
    index = encoded.described()._replace(integers=[1] * len(encoded.integers)).index
    assigned = _core._assigned(np.zeros(1, bool), bool, [None] * x.ndim, index)
    return value if assigned.shape else value[(0,) * len(value.shape)]
