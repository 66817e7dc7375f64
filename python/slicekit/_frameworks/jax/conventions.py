"""What `slicekit._frameworks.conventions` needs of JAX."""

from typing import Any

import jax
import numpy as np

from slicekit._frameworks.jax.conversions import as_array as _as_array
from slicekit._frameworks.jax.framework import framework

__all__ = ["framework"]

SYMBOLS = ()


def as_array(operand: Any) -> Any:
    return operand if isinstance(operand, jax.Array) else _as_array(operand)


def widest_types() -> tuple[Any, Any]:
    return jax.dtypes.canonicalize_dtype(np.int64), jax.dtypes.canonicalize_dtype(np.float64)


def integer_of(bound: Any) -> int | None:
    return None if isinstance(bound, jax.core.Tracer) else int(bound)


def refuse_unsafe_tracer() -> None:
    """JAX traces again for each shape."""


def checked_index(x: Any, index: Any) -> Any:
    """XLA wraps an error in its own class, whichever the engine raises."""
    return index
