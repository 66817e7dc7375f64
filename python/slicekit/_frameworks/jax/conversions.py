"""A call's other operands as JAX's arrays, or as NumPy's where they are constants."""

import contextlib
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from slicekit import _core
from slicekit._fallbacks.ndarrays import index_array, refuse_masked
from slicekit._frameworks.jax.primitives import cast
from slicekit._frameworks.shared.arguments import is_mask
from slicekit._frameworks.shared.encoding import EncodedIndex, encode_index
from slicekit._frameworks.shared.values import refuse_tensor_gradient
from slicekit._index import Segments


def is_traced(operand: Any) -> bool:
    if isinstance(operand, list | tuple):
        return any(map(is_traced, operand))
    return isinstance(operand, jax.core.Tracer)


def is_canonical(dtype: Any) -> bool:
    """False for the types of 64 bits, unless those are enabled."""
    return bool(dtype == jax.dtypes.canonicalize_dtype(dtype))


def as_array(operand: Any) -> Any:
    refuse_masked(operand)
    refuse_tensor_gradient(operand)
    if isinstance(operand, np.ndarray) and not operand.dtype.isnative:
        operand = operand.astype(operand.dtype.newbyteorder("="))
    if isinstance(operand, np.ndarray) and operand.dtype.kind in "iu":
        _check_fits(operand)
    array = jnp.asarray(operand)
    _check_type(array)
    return array


def as_value(value: Any, x: Any, reduce: Any, has_arrays: bool) -> Any:
    """A constant is converted as in an eager call. The engine casts the rest when it runs."""
    if not is_traced(value) and not isinstance(value, jax.Array):
        refuse_tensor_gradient(value)
        array = _core._value(value, x.dtype, reduce, has_arrays)
        if reduce is None and array.dtype != x.dtype:
            array = _core.updated(np.zeros(array.shape, x.dtype), ..., array)
        return _constant(array)
    if isinstance(value, list | tuple):
        value = _stacked(value, _common_type(value) if reduce else x.dtype)
    is_wide = isinstance(value, jax.Array) and not is_canonical(value.dtype)
    value = value if is_wide else jnp.asarray(value)
    _check_type(value)
    _core._value(np.zeros(0, value.dtype), x.dtype, reduce, has_arrays)
    is_number = is_traced(value) and value.ndim == 0 and jax.typeof(value).weak_type
    is_rounded = jnp.issubdtype(x.dtype, jnp.floating) and x.dtype.itemsize < value.dtype.itemsize
    if is_number and is_rounded and reduce is not None:
        # A number that was passed to a jitted function still takes the target's type.
        is_float = jnp.issubdtype(value.dtype, jnp.floating)
        return _rounded(value, x.dtype) if is_float else cast(value, x.dtype)
    return value


def as_fill(fill: Any, x: Any) -> Any:
    array = as_value(fill, x, None, has_arrays=False)
    if array.size != 1:
        raise ValueError(f"fill must be one element, but has shape {array.shape}")
    return array


def as_encoded(index: Any, **options: Any) -> EncodedIndex:
    items = index if isinstance(index, tuple) else (index,)
    return encode_index(tuple(map(_with_total, items)), _as_index_array, **options)


def _with_total(item: Any) -> Any:
    """Offsets that are constant have a total that is part of the program."""
    if not isinstance(item, Segments) or item.total is not None or is_traced(item.offsets):
        return item
    return Segments(item.offsets, _core.shape([None], item)[0])


def with_masks_listed(encoded: EncodedIndex, shape: Any) -> EncodedIndex:
    """Positions in place of each constant mask, so that its count is part of the program."""
    selection = encoded.resolve(shape)
    arrays, tokens, listed = iter(encoded.arrays), [], []
    for token in encoded.tokens:
        parts = [next(arrays) for _ in range(token.count("?"))]
        if parts and is_mask(parts[0]) and not is_traced(parts[0]):
            mask = np.asarray(parts[0])
            parts = (
                [_compact_constant(positions) for positions in mask.nonzero()] if mask.ndim else []
            )
            token = ",".join("?" * mask.ndim) or str(bool(mask))
        tokens.append(token)
        listed += parts
    unique = encoded.unique or not selection.may_repeat
    return encoded._replace(pattern=",".join(tokens), arrays=listed, unique=unique)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _rounded(value: Any, dtype: Any) -> Any:
    """It keeps its own type, so that its gradient is not rounded."""
    value = jnp.asarray(value)
    return cast(cast(value, dtype), value.dtype)


_rounded.defjvp(lambda dtype, primals, tangents: (_rounded(primals[0], dtype), tangents[0]))


def _stacked(element: Any, dtype: Any) -> Any:
    """As `numpy.array(element, dtype)`. JAX's own would round numbers to the arrays' type first."""
    with contextlib.nullcontext() if is_canonical(dtype) else jax.enable_x64(True):
        if isinstance(element, jax.Array):
            _check_type(element)
            return cast(element, dtype)
        if is_traced(element):
            return jnp.stack([_stacked(part, dtype) for part in element])
        return _core._value([element], dtype, None, False)[0, ...]


def _common_type(sequence: Any) -> Any:
    """That of `numpy.array(sequence)`, but of 64 bits only where integers need them."""
    leaves = jax.tree.leaves(sequence, is_leaf=lambda part: not is_traced(part))
    arrays = (leaf if is_traced(leaf) else _compact_constant(np.asarray(leaf)) for leaf in leaves)
    common = np.result_type(*(array.dtype for array in arrays))
    return common if common.kind in "iu" else jax.dtypes.canonicalize_dtype(common)


def _check_type(array: Any) -> None:
    if not all(type(length) is int for length in array.shape):
        raise TypeError(f"symbolic shapes such as {array.shape} are not supported")
    if not _is_whole_bytes(array.dtype):
        raise TypeError(f"elements of {array.dtype} are not supported: they must be whole bytes")


def _is_whole_bytes(dtype: Any) -> bool:
    if jnp.issubdtype(dtype, jax.dtypes.extended):
        return False
    limits = jnp.iinfo if jnp.issubdtype(dtype, jnp.integer) else jnp.finfo
    return bool(dtype == np.bool_ or limits(dtype).bits % 8 == 0)


def _as_index_array(item: Any) -> Any:
    if isinstance(item, jax.Array):
        if jnp.issubdtype(item.dtype, jax.dtypes.extended):
            raise IndexError(
                "arrays used as indices must be of integer (or boolean) type, but one is "
                f"{item.dtype}"
            )
        return item
    if is_traced(item):
        return _stacked(item, _common_type(item))
    refuse_masked(item)
    return _compact_constant(index_array(item))


def _compact_constant(array: Any) -> Any:
    narrow = _narrowed(array)
    return narrow if np.array_equal(narrow, array) else _constant(array)


def _constant(array: Any) -> Any:
    """The engine takes 64 bits even where JAX, left to itself, would keep only 32 of them."""
    if is_canonical(array.dtype):
        return array
    with jax.enable_x64(True):
        return jnp.asarray(array)


def _narrowed(array: Any) -> Any:
    return np.asarray(array).astype(jax.dtypes.canonicalize_dtype(array.dtype))


def _check_fits(array: Any) -> None:
    """For an array that gives a result its type. JAX would drop the upper bits in silence."""
    narrow = _narrowed(array)
    if narrow.dtype != array.dtype and not np.array_equal(narrow, array):
        raise OverflowError(
            f"the integer {array[narrow != array][0]} does not fit {narrow.dtype}; "
            "set jax_enable_x64 for 64 bits"
        )
