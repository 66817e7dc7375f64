"""XLA's slicing rules."""

from slicekit._types import Array, Integers, engine

__all__ = ["dynamic_slice", "dynamic_update_slice", "slice"]


def slice(x: Array, starts: Integers, limits: Integers, strides: Integers | None = None) -> Array:
    """On each axis, 0 <= start <= limit <= n and stride > 0."""
    return engine.xla_slice(x, starts, limits, strides)


def dynamic_slice(x: Array, starts: Integers, sizes: Integers) -> Array:
    """Each start is held to 0..n-size, so a negative one becomes 0."""
    return engine.xla_dynamic_slice(x, starts, sizes)


def dynamic_update_slice(x: Array, update: Array, starts: Integers) -> Array:
    """A copy of x with `update`, of its rank and dtype, at starts that are held inside it."""
    return engine.xla_dynamic_update_slice(x, update, starts)
