"""A call's other operands as JAX's arrays, or as NumPy's where they are constants."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from slicekit import _core
from slicekit._bridges.ndarrays import index_array, refuse_masked
from slicekit._bridges.shared.places import Place, is_mask, place_of


def is_traced(operand: Any) -> bool:
    if isinstance(operand, list | tuple):
        return any(map(is_traced, operand))
    return isinstance(operand, jax.core.Tracer)


def as_array(operand: Any) -> Any:
    refuse_masked(operand)
    is_integers = isinstance(operand, np.ndarray) and operand.dtype.kind in "iu"
    array = jnp.asarray(_narrowed(operand) if is_integers else operand)
    if not all(type(length) is int for length in array.shape):
        raise TypeError(f"symbolic shapes such as {array.shape} are not supported")
    if not _is_whole_bytes(array.dtype):
        raise TypeError(f"elements of {array.dtype} are not supported: they must be whole bytes")
    return array


def as_value(value: Any, x: Any, reduce: Any = None) -> Any:
    """A list or a number is converted as the engine does it for the target x."""
    is_number = type(value) in (bool, int, float, complex)
    is_jax = is_traced(value) or isinstance(value, jax.Array)
    if is_jax or (reduce and not is_number):
        value = as_array(value) if is_jax else np.asanyarray(value)
    # On no elements, the engine only checks the reduction and the types.
    sample = value if is_number else np.zeros(0, getattr(value, "dtype", x.dtype))
    _core.set(np.zeros(0, x.dtype), ..., sample, reduce=reduce)
    if is_jax:
        # A float that was passed to a jitted function still takes the target's type.
        is_float = jax.typeof(value).weak_type and jnp.issubdtype(x.dtype, jnp.floating)
        return value.astype(x.dtype) if is_float else value
    if reduce and not is_number and value.dtype == jax.dtypes.canonicalize_dtype(value.dtype):
        return as_array(value)
    return _core.updated(np.zeros(np.shape(value), x.dtype), ..., value)


def as_place(index: Any, **options: Any) -> Place:
    return place_of(index, _as_index_array, **options)


def with_masks_listed(place: Place, shape: Any) -> Place:
    """Positions in place of each constant mask, so that its count is part of the program."""
    selection = place.resolve(shape)
    arrays, tokens, listed = iter(place.arrays), [], []
    for token in place.tokens:
        parts = [next(arrays)] if "?" in token else []
        if parts and is_mask(parts[0]) and not is_traced(parts[0]):
            mask = np.asarray(parts[0])
            parts = [_narrowed(positions) for positions in mask.nonzero()] if mask.ndim else []
            token = ",".join("?" * mask.ndim) or str(bool(mask))
        tokens.append(token)
        listed += parts
    unique = place.unique or not selection.may_repeat
    return place._replace(pattern=",".join(tokens), arrays=listed, unique=unique)


def _is_whole_bytes(dtype: Any) -> bool:
    if jnp.issubdtype(dtype, jax.dtypes.extended):
        return False
    limits = jnp.iinfo if jnp.issubdtype(dtype, jnp.integer) else jnp.finfo
    return bool(dtype == np.bool_ or limits(dtype).bits % 8 == 0)


def _as_index_array(item: Any) -> Any:
    if is_traced(item):
        return jnp.asarray(item)
    return item if isinstance(item, jax.Array) else _narrowed(index_array(item))


def _narrowed(array: Any) -> Any:
    """JAX would drop the upper bits in silence."""
    narrow = np.asarray(array).astype(jax.dtypes.canonicalize_dtype(array.dtype))
    if narrow.dtype != array.dtype and not np.array_equal(narrow, array):
        raise OverflowError(
            f"the integer {array[narrow != array][0]} does not fit {narrow.dtype}; "
            "set jax_enable_x64 for 64 bits"
        )
    return narrow
