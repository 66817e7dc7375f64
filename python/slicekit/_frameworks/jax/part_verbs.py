"""The writing verbs for a part, a mean or no old values, where x and its index are converted."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from slicekit import _core
from slicekit._fallbacks.parts import in_memory
from slicekit._fallbacks.scales import NUMBERS, promoted_type
from slicekit._fallbacks.sides import on_part_side
from slicekit._frameworks.jax import parts
from slicekit._frameworks.jax.conversions import as_array, as_encoded, as_fill, as_value, is_traced
from slicekit._frameworks.jax.framework import framework
from slicekit._frameworks.shared import parts as shared
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.shared.values import takes_fill
from slicekit._parts import Part


def embed(value: Any, shape: tuple[int, ...], encoded: EncodedIndex, reduce: Any) -> Any:
    part = _converted(value if isinstance(value, Part) else Part(value, ()))
    return _write("embed", None, shape, _dtype_of(part), encoded, part, reduce, False)


def updated(x: Any, encoded: EncodedIndex, value: Any, reduce: Any, include_self: bool) -> Any:
    if isinstance(value, Part):
        part = _converted(value)
    else:
        part = Part(as_value(value, x, reduce, encoded.resolve(x.shape).has_arrays), (), fill=None)
    return _write("updated", x, x.shape, x.dtype, encoded, part, reduce, include_self)


def computed(part: Part) -> Any:
    """For a product, whose gradient needs each of its factors anyway."""
    part = _converted(part)
    part.fill = 0 if part.fill is None else part.fill
    return shared.product(framework, part, _core._working_type(_dtype_of(part)))


def zeros_for(value: Any, shape: tuple[int, ...]) -> Any:
    part = _converted(value if isinstance(value, Part) else Part(value, ()))
    dtype = _dtype_of(part)
    # Without a type, the zeros keep a weak one.
    return jnp.zeros_like(part.x, None if dtype == part.x.dtype else dtype, shape)


def _write(
    verb: str,
    x: Any,
    shape: Any,
    dtype: Any,
    encoded: EncodedIndex,
    part: Part,
    reduce: Any,
    include_self: bool,
) -> Any:
    _core._option_numbers(reduce, encoded.mode)
    source = on_part_side(part, lambda: as_encoded(part.index, mode=part.mode))
    call = shared.PartCall(verb, shape, dtype, reduce, include_self, True, encoded, source)
    operands = [x, part.x, part.scale, part.fill, None, None, None]
    shared.check(call, operands)
    return parts.apply(call, operands)


def _converted(part: Part) -> Part:
    """Its x and scale are arrays. Its fill is one too, or None for the default."""
    part = part if is_traced(part.x) else in_memory(part)
    has_fill, x = takes_fill(part.x, part.index, part.mode, part.fill), as_array(part.x)
    scale = None if part.scale is None else _as_scale(part.scale, x)
    return Part(
        x, part.index, scale=scale, mode=part.mode, fill=as_fill(part.fill, x) if has_fill else None
    )


def _as_scale(scale: Any, x: Any) -> Any:
    """A number that was passed to a jitted function is converted as it would have been outside."""
    if isinstance(scale, jax.Array):
        is_float = jax.typeof(scale).weak_type and jnp.issubdtype(scale.dtype, jnp.floating)
        return (
            scale.astype(_core._scale_target(0.0, x.dtype))
            if is_float and not jnp.iscomplexobj(x)
            else as_array(scale)
        )
    if is_traced(scale):
        return jnp.asarray(scale)
    is_number = type(scale) in NUMBERS
    like = np.zeros((), _core._scale_target(scale, x.dtype) if is_number else np.complex128)
    return as_value(scale, like, "mul", True)


def _dtype_of(part: Part) -> Any:
    dtype = promoted_type(part.x.dtype, part.scale)
    return part.x.dtype if dtype is None else jax.dtypes.canonicalize_dtype(dtype)
