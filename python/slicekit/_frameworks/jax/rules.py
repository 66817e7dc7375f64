"""How JAX differentiates, transposes and batches the primitives."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad
from jax.interpreters import batching as jax_batching

from slicekit import _core
from slicekit._frameworks.jax.axes import Axes, counts_in
from slicekit._frameworks.jax.conversions import is_canonical
from slicekit._frameworks.jax.framework import batch_framework, framework
from slicekit._frameworks.jax.primitives import (
    bind,
    bind_fill,
    embed_p,
    fill_p,
    get_p,
    last_writes_p,
    split,
    updated_p,
)
from slicekit._frameworks.jax.sharding import is_explicit, replicated, sharded_as
from slicekit._frameworks.shared import batching, gradients
from slicekit._frameworks.shared.encoding import EncodedIndex


def _is_zero(tangent: Any) -> bool:
    return type(tangent) is ad.Zero


def _get_jvp(primals: Sequence[Any], tangents: Sequence[Any], **parameters: Any) -> Any:
    if not _is_zero(tangents[1]):
        raise ValueError("fill is a constant: it cannot have a gradient")
    x, fill, *arrays = primals
    zero = jnp.zeros(fill.shape, x.dtype)
    return get_p.bind(*primals, **parameters), get_p.bind(tangents[0], zero, *arrays, **parameters)


def _get_transpose(gradient: Any, *operands: Any, encoded: EncodedIndex, shape: Any) -> list[Any]:
    encoded, (x, _) = split(encoded, shape, operands)
    dx = gradients.transposed_get(ad.instantiate_zeros(gradient), shape, encoded)
    return _cotangents(operands, _cotangent_for(x, dx))


def _linear_jvp(
    primitive: Any, primals: Sequence[Any], tangents: Sequence[Any], **parameters: Any
) -> Any:
    result = primitive.bind(*primals, **parameters)
    return result, primitive.bind(tangents[0], *primals[1:], **parameters)


def _embed_transpose(gradient: Any, *operands: Any, encoded: EncodedIndex, shape: Any) -> list[Any]:
    encoded, (value,) = split(encoded, shape, operands)
    dvalue = _value_gradient(ad.instantiate_zeros(gradient), value, encoded, "add")
    return _cotangents(operands, dvalue)


def _updated_jvp(
    primals: Sequence[Any],
    tangents: Sequence[Any],
    *,
    encoded: EncodedIndex,
    shape: Any,
    reduce: Any,
) -> Any:
    result = updated_p.bind(*primals, encoded=encoded, shape=shape, reduce=reduce)
    encoded, (x, value) = split(encoded, shape, primals)
    if not jnp.issubdtype(x.dtype, jnp.inexact):
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    dx, dvalue = _tangents_of_write(x, value, tangents)
    if reduce in (None, "add"):
        return result, bind(updated_p, encoded, dx, dvalue, shape=shape, reduce=reduce)
    encoded = gradients.with_static_count(framework, encoded, shape, value.shape)
    p, q = _partials(x, encoded, value, reduce)
    dx = sharded_as(p * dx.astype(p.dtype), jax.typeof(x))
    dvalue = q * _spread_like(dvalue.astype(q.dtype), q)
    return result, bind(updated_p, encoded, dx, dvalue, shape=shape, reduce="add").astype(x.dtype)


def _tangents_of_write(x: Any, value: Any, tangents: Sequence[Any]) -> tuple[Any, Any]:
    dvalue = jnp.zeros(value.shape, x.dtype) if _is_zero(tangents[1]) else tangents[1]
    return ad.instantiate_zeros(tangents[0]), dvalue


def _partials(x: Any, encoded: EncodedIndex, value: Any, reduce: Any) -> tuple[Any, Any]:
    if not is_canonical(value.dtype):
        value = value.astype(gradients.working_type(framework, x.dtype, x.dtype))
    if reduce == "mul" and not encoded.unique:
        # The factors of repeated targets are found by one sort of them all.
        x, value = replicated(x), replicated(value)
        encoded = encoded._replace(arrays=list(map(replicated, encoded.arrays)))
    elif is_explicit(value):
        value = _spread_like(value, _core.get(x, encoded.index, mode=encoded.mode))
    return gradients.partials(framework, x, encoded, value, reduce)


def _spread_like(value: Any, part: Any) -> Any:
    """Arithmetic needs its operands to be sharded alike."""
    stretched = jnp.broadcast_to(gradients.with_rank(value, part.ndim), part.shape)
    return sharded_as(stretched, jax.typeof(part))


def _updated_transpose(
    gradient: Any, *operands: Any, encoded: EncodedIndex, shape: Any, reduce: Any
) -> list[Any]:
    if reduce not in (None, "add"):
        raise ValueError(f"a write with reduce={reduce!r} is not linear, so it has no transpose")
    encoded, (x, value) = split(encoded, shape, operands)
    gradient, dx, dvalue = ad.instantiate_zeros(gradient), None, None
    if ad.is_undefined_primal(x):
        dx = _cotangent_for(x, gradients.target_gradient(gradient, encoded, reduce))
    if ad.is_undefined_primal(value):
        dvalue = _value_gradient(gradient, value, encoded, reduce)
    return _cotangents(operands, dx, dvalue)


def _last_writes(gradient: Any, encoded: EncodedIndex, shape: Sequence[int], dtype: Any) -> Any:
    """The engine sums over the axes that the value lacks, unless devices may share them."""
    whole = gradient.shape
    own = gradients.shape_with_rank(shape, len(encoded.resolve(whole).shape))
    labels = Axes(encoded, counts_in(encoded, whole), whole, is_read=False).indexed
    shared = dict(zip(labels, whole, strict=True))
    lengths = tuple(shared.get(label, length) for label, length in enumerate(own))
    exact = dtype if lengths == own else gradients.working_type(framework, dtype, dtype)
    form = jax.ShapeDtypeStruct(lengths, exact)
    sums = bind(last_writes_p, encoded, gradient, shape=whole, form=form)
    return gradients.summed_to(framework, sums, own, dtype).reshape(shape).astype(dtype)


def _last_writes_transpose(
    value: Any, *operands: Any, encoded: EncodedIndex, shape: Any, form: Any
) -> list[Any]:
    encoded, (gradient,) = split(encoded, shape, operands)
    zeros, value = ad.instantiate_zeros(ad.Zero(gradient.aval)), ad.instantiate_zeros(value)
    return _cotangents(operands, bind(updated_p, encoded, zeros, value, shape=shape, reduce=None))


def _fill_jvp(primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
    result, (x, value, mask) = fill_p.bind(*primals), primals
    if not jnp.issubdtype(x.dtype, jnp.inexact):
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    return result, bind_fill(*_tangents_of_write(x, value, tangents), mask)


def _fill_transpose(gradient: Any, x: Any, value: Any, mask: Any) -> list[Any]:
    gradient, dx, dvalue = ad.instantiate_zeros(gradient), None, None
    zero = jnp.zeros((1,) * gradient.ndim, gradient.dtype)
    if ad.is_undefined_primal(x):
        dx = _cotangent_for(x, bind_fill(gradient, zero, mask))
    if ad.is_undefined_primal(value):
        part, aval = bind_fill(gradient, zero, jnp.logical_not(mask)), value.aval
        dvalue = _cotangent_for(value, gradients.summed_to(framework, part, aval.shape, aval.dtype))
    return [dx, dvalue, None]


def _value_gradient(gradient: Any, value: Any, encoded: EncodedIndex, reduce: Any) -> Any:
    shape, dtype = value.aval.shape, value.aval.dtype
    encoded = gradients.with_static_count(framework, encoded, gradient.shape, shape)
    arguments = framework, gradient, shape, dtype, encoded
    if reduce:
        return _cotangent_for(value, gradients.added_gradient(*arguments))
    return _cotangent_for(value, gradients.assigned_gradient(_last_writes, *arguments))


def _cotangent_for(operand: Any, gradient: Any) -> Any:
    aval = operand.aval
    gradient = gradient if jnp.issubdtype(aval.dtype, jnp.complexfloating) else jnp.real(gradient)
    return sharded_as(gradient.astype(aval.dtype), aval)


def _cotangents(operands: Sequence[Any], *first: Any) -> list[Any]:
    return [*first, *[None] * (len(operands) - len(first))]


def _batch(operands: Any, axes: Any, encoded: EncodedIndex, shape: Any) -> batching.Batch:
    whole, given = split(encoded, shape, operands)
    of_arrays = iter(axes[len(given) :])
    axes = [*axes[: len(given)], *(None if count else next(of_arrays) for count in encoded.arrays)]
    return batching.batch_of(batch_framework, whole, given, axes)


def _batched_get(operands: Any, axes: Any, *, encoded: EncodedIndex, shape: Any) -> tuple[Any, int]:
    return batching.get(_batch(operands, axes, encoded, shape))


def _batched_updated(
    operands: Any, axes: Any, *, encoded: EncodedIndex, shape: Any, reduce: Any
) -> Any:
    return batching.write(_core.updated, _batch(operands, axes, encoded, shape), reduce), 0


def _batched_embed(
    operands: Any, axes: Any, *, encoded: EncodedIndex, shape: Any
) -> tuple[Any, int]:
    return batching.embed(_batch(operands, axes, encoded, shape), shape), 0


def _batched_last_writes(
    operands: Any, axes: Any, *, encoded: EncodedIndex, shape: Any, form: Any
) -> tuple[Any, int]:
    batch = _batch(operands, axes, encoded, shape)
    return batching.last_writes(_last_writes, batch, form.shape, form.dtype), 0


def _batched_fill(operands: Any, axes: Any) -> tuple[Any, int]:
    pairs = list(zip(operands, axes, strict=True))
    size = next(array.shape[axis] for array, axis in pairs if axis is not None)
    x, value, mask = (a[None] if axis is None else jnp.moveaxis(a, axis, 0) for a, axis in pairs)
    return bind_fill(jnp.broadcast_to(x, (size, *x.shape[1:])), value, mask), 0


for primitive, jvp, transpose, batched in [
    (get_p, _get_jvp, _get_transpose, _batched_get),
    (updated_p, _updated_jvp, _updated_transpose, _batched_updated),
    (embed_p, functools.partial(_linear_jvp, embed_p), _embed_transpose, _batched_embed),
    (
        last_writes_p,
        functools.partial(_linear_jvp, last_writes_p),
        _last_writes_transpose,
        _batched_last_writes,
    ),
    (fill_p, _fill_jvp, _fill_transpose, _batched_fill),
]:
    ad.primitive_jvps[primitive] = jvp
    ad.primitive_transposes[primitive] = transpose
    jax_batching.primitive_batchers[primitive] = batched
