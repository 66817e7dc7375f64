"""The verbs for arrays of random keys, as the same verbs on the keys' data."""

import operator
from typing import Any

import jax
import jax.numpy as jnp

from slicekit import _core
from slicekit._fallbacks.parts import read
from slicekit._frameworks.jax.conversions import as_encoded
from slicekit._frameworks.shared.values import takes_fill
from slicekit._index import Along
from slicekit._parts import Part


def is_keys(operand: Any) -> bool:
    return isinstance(operand, jax.Array) and jnp.issubdtype(operand.dtype, jax.dtypes.prng_key)


def computed(value: Any) -> Any:
    """A part of keys as the keys that it selects. Any other value stays as it is."""
    if not isinstance(value, Part) or not is_keys(value.x):
        return value
    if value.scale is not None:
        raise TypeError(f"a part of {value.x.dtype} cannot have a scale: it can only be moved")
    return read(value)


def get(x: Any, index: Any, mode: Any, fill: Any) -> Any:
    data = _core.get(jax.random.key_data(x), _data_index(x, x.shape, index, mode), mode=mode)
    result = _wrapped(data, x)
    if not takes_fill(x, index, mode, fill):
        return result
    _check_alike(x, fill)
    if fill.size != 1:
        raise ValueError(f"fill must be one element, but has shape {fill.shape}")
    is_inside = _core.get(jnp.ones(x.shape, bool), index, mode=mode)
    return jnp.where(is_inside, result, fill.reshape(()))


def updated(x: Any, index: Any, value: Any, reduce: Any, options: dict[str, Any]) -> Any:
    _check_alike(x, value)
    if reduce is not None:
        raise _not_reducible(x)
    index = _data_index(x, x.shape, index, options.get("mode", "raise"), value.shape)
    data = _core.updated(jax.random.key_data(x), index, jax.random.key_data(value), **options)
    return _wrapped(data, x)


def embed(value: Any, shape: tuple[int, ...], index: Any, options: dict[str, Any]) -> Any:
    mode, data = options.get("mode", "raise"), jax.random.key_data(value)
    if not options.get("unique") and as_encoded(index, mode=mode).resolve(shape).may_repeat:
        raise _not_reducible(value)
    index = _data_index(value, shape, index, mode, value.shape)
    return _wrapped(_core.embed(data, (*shape, *data.shape[value.ndim :]), index, **options), value)


def _data_index(keys: Any, shape: Any, index: Any, mode: Any, value_shape: Any = None) -> Any:
    """It leaves the axes of each key's data whole. Errors speak of the keys' own shape."""
    encoded = as_encoded(index, mode=mode)
    encoded.resolve(shape, value_shape)
    data_shape = jax.random.key_data(keys).shape[keys.ndim :]
    if encoded.is_along:
        return _along_data(encoded.items[0], data_shape)
    whole_axes = ["::"] * len(data_shape) if "..." in encoded.tokens else []
    return encoded._replace(pattern=",".join([*encoded.tokens, *whole_axes])).index


def _along_data(along: Along, data_shape: tuple[int, ...]) -> Along:
    shape = along.indices.shape
    indices = along.indices.reshape(*shape, *[1] * len(data_shape))
    indices = jnp.broadcast_to(indices, (*shape, *data_shape)) if along.crop else indices
    return Along(indices, operator.index(along.axis) % len(shape), crop=along.crop)


def _wrapped(data: Any, like: Any) -> Any:
    return jax.random.wrap_key_data(data, impl=jax.random.key_impl(like))


def _check_alike(x: Any, value: Any) -> None:
    if not (is_keys(x) and is_keys(value) and x.dtype == value.dtype):
        source, target = (getattr(a, "dtype", type(a).__name__) for a in (value, x))
        raise TypeError(f"cannot cast a value of {source} to {target}")


def _not_reducible(keys: Any) -> TypeError:
    return TypeError(f"cannot reduce elements of {keys.dtype}: they can only be moved")
