"""What `slicekit._frameworks.conventions` needs of JAX."""

from typing import Any

import jax

from slicekit._frameworks.jax.conversions import as_array as _as_array

SYMBOLS = ()


def as_array(operand: Any) -> Any:
    return operand if isinstance(operand, jax.Array) else _as_array(operand)


def integer_of(bound: Any) -> int | None:
    return None if isinstance(bound, jax.core.Tracer) else int(bound)


def refuse_unsafe_tracer() -> None:
    """JAX traces again for each shape."""


def checked_index(x: Any, index: Any) -> Any:
    """XLA wraps an error in its own class, whichever the engine raises."""
    return index
