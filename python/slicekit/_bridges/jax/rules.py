"""How JAX differentiates, transposes and batches the primitives."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad
from jax.interpreters import batching as jax_batching

from slicekit import _core
from slicekit._bridges.jax.framework import host
from slicekit._bridges.jax.primitives import bind, embed_p, get_p, split, updated_p
from slicekit._bridges.shared import batching, gradients
from slicekit._bridges.shared.places import Place


def _is_zero(tangent: Any) -> bool:
    return type(tangent) is ad.Zero


def _get_jvp(primals: Sequence[Any], tangents: Sequence[Any], **parameters: Any) -> Any:
    if not _is_zero(tangents[1]):
        raise ValueError("fill is a constant: it cannot have a gradient")
    x, fill, *arrays = primals
    zero = jnp.zeros(fill.shape, x.dtype)
    return get_p.bind(*primals, **parameters), get_p.bind(tangents[0], zero, *arrays, **parameters)


def _get_transpose(gradient: Any, *operands: Any, place: Place, **_: Any) -> list[Any]:
    place, (x, _) = split(place, operands)
    dx = gradients.transposed_get(ad.instantiate_zeros(gradient), x.aval.shape, place)
    return [dx, *[None] * (len(operands) - 1)]


def _embed_jvp(primals: Sequence[Any], tangents: Sequence[Any], **parameters: Any) -> Any:
    result = embed_p.bind(*primals, **parameters)
    return result, embed_p.bind(tangents[0], *primals[1:], **parameters)


def _embed_transpose(gradient: Any, *operands: Any, place: Place, **_: Any) -> list[Any]:
    place, (value,) = split(place, operands)
    dvalue = _value_gradient(ad.instantiate_zeros(gradient), value, place, "add")
    return [dvalue, *[None] * len(place.arrays)]


def _updated_jvp(
    primals: Sequence[Any], tangents: Sequence[Any], *, place: Place, shape: Any, reduce: Any
) -> Any:
    result = updated_p.bind(*primals, place=place, shape=shape, reduce=reduce)
    place, (x, value) = split(place, primals)
    if not jnp.issubdtype(x.dtype, jnp.inexact):
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    dx = ad.instantiate_zeros(tangents[0])
    dvalue = jnp.zeros(value.shape, x.dtype) if _is_zero(tangents[1]) else tangents[1]
    dvalue = dvalue.astype(x.dtype)
    if reduce not in (None, "add"):
        place = _with_static_count(place, shape, value.shape)
        p, q = gradients.partials(host, x, place, value.astype(x.dtype), reduce)
        dx, dvalue, reduce = p * dx, q * gradients.with_rank(dvalue, q.ndim), "add"
    return result, bind(updated_p, place, dx, dvalue, shape=shape, reduce=reduce)


def _updated_transpose(
    gradient: Any, *operands: Any, place: Place, reduce: Any, **_: Any
) -> list[Any]:
    if reduce not in (None, "add"):
        raise ValueError(f"a write with reduce={reduce!r} is not linear, so it has no transpose")
    place, (x, value) = split(place, operands)
    gradient = ad.instantiate_zeros(gradient)
    dx = gradients.target_gradient(gradient, place, reduce) if ad.is_undefined_primal(x) else None
    wants_value = ad.is_undefined_primal(value)
    dvalue = _value_gradient(gradient, value, place, reduce) if wants_value else None
    return [dx, dvalue, *[None] * len(place.arrays)]


def _value_gradient(gradient: Any, value: Any, place: Place, reduce: Any) -> Any:
    place = _with_static_count(place, gradient.shape, value.aval.shape)
    result = gradients.value_gradient(host, gradient, value.aval.shape, place, reduce)
    return result.astype(value.aval.dtype)


def _with_static_count(place: Place, shape: Sequence[int], value_shape: Sequence[int]) -> Place:
    """A lone mask as a list of positions, padded with some that are dropped."""
    selection = place.resolve(shape)
    if not selection.has_lone_mask or not place.arrays or place.arrays[0].ndim == 0:
        return place
    (mask,) = place.arrays
    axis = selection.table_begin - len(selection.shape)
    is_counted = -axis <= len(value_shape) and value_shape[axis] != 1
    positions = jnp.nonzero(
        mask, size=value_shape[axis] if is_counted else mask.size, fill_value=-1
    )
    pattern = place.pattern.replace("?", ",".join("?" * mask.ndim))
    return place._replace(pattern=pattern, arrays=positions, mode="drop", unique=True)


def _batch(operands: Sequence[Any], axes: Sequence[int | None], place: Place) -> batching.Batch:
    return batching.batch_of(host, *split(place, operands), axes)


def _batched_get(operands: Any, axes: Any, *, place: Place, **_: Any) -> tuple[Any, int]:
    return batching.get(_batch(operands, axes, place))


def _batched_updated(operands: Any, axes: Any, *, place: Place, reduce: Any, **_: Any) -> Any:
    return batching.write(_core.updated, _batch(operands, axes, place), reduce), 0


def _batched_embed(operands: Any, axes: Any, *, place: Place, shape: Any) -> tuple[Any, int]:
    return batching.embed(_batch(operands, axes, place), shape), 0


for primitive, jvp, transpose, batched in [
    (get_p, _get_jvp, _get_transpose, _batched_get),
    (updated_p, _updated_jvp, _updated_transpose, _batched_updated),
    (embed_p, _embed_jvp, _embed_transpose, _batched_embed),
]:
    ad.primitive_jvps[primitive] = jvp
    ad.primitive_transposes[primitive] = transpose
    jax_batching.primitive_batchers[primitive] = batched
