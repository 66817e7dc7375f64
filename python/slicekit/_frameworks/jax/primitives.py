"""A primitive for each verb, one for the gradient of an assignment, and one for a masked fill.

The operands are x and the fill for `get`, x and the value for `updated`, and the value for `embed`.
The index's arrays follow them. `encoded` has the rest of it, with a `Count` or None for each
array. `shape` is that of the indexed array.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import xla

from slicekit._frameworks.jax import sharding
from slicekit._frameworks.jax.axes import Axes, Labels, counts_in
from slicekit._frameworks.shared.encoding import EncodedIndex

get_p = Primitive("slicekit_get")
updated_p = Primitive("slicekit_updated")
embed_p = Primitive("slicekit_embed")

last_writes_p = Primitive("slicekit_last_writes")
"""Of the gradient of an assignment's result. `form` has the shape and type of the value's."""

fill_p = Primitive("slicekit_fill")
"""Of x, a value and a mask, which have one rank: `where(mask, value, x)` with the engine's bits."""


def bind(
    primitive: Any, encoded: EncodedIndex, *operands: Any, shape: Any, **parameters: Any
) -> Any:
    counts = counts_in(encoded, shape)
    arrays = [array for array, count in zip(encoded.arrays, counts, strict=True) if count is None]
    static = encoded._replace(integers=tuple(encoded.integers), arrays=counts)
    operands = varying_alike([*operands, *arrays])
    return primitive.bind(*operands, encoded=static, shape=tuple(shape), **parameters)


def bind_fill(x: Any, value: Any, mask: Any) -> Any:
    return fill_p.bind(*varying_alike([x, value, mask]))


def cast(value: Any, dtype: Any) -> Any:
    """By the engine, whose bits XLA's own casts do not always have."""
    if value.dtype == dtype:
        return value
    blank = jnp.zeros(value.shape, dtype)
    return bind(updated_p, EncodedIndex("", (), ()), blank, value, shape=value.shape, reduce=None)


def split(
    encoded: EncodedIndex, shape: Sequence[int], operands: Sequence[Any], xp: Any = np
) -> tuple[EncodedIndex, Sequence[Any]]:
    """The inverse of `bind`."""
    first = len(operands) - encoded.arrays.count(None)
    given = iter(operands[first:])
    arrays = [next(given) if count is None else count.array(xp, shape) for count in encoded.arrays]
    return encoded._replace(arrays=arrays), operands[:first]


def labels_of(
    primitive: Any, operands: Sequence[Any], result: Any, encoded: EncodedIndex, shape: Any
) -> list[Labels]:
    """Of each operand, and then of the result."""
    whole, (first, *others) = split(encoded, shape, operands)
    axes = Axes(whole, encoded.arrays, shape, is_read=primitive is get_p)
    indices = [axes.of_index(i, a) for i, a in enumerate(whole.arrays) if not encoded.arrays[i]]
    if primitive is get_p:
        fill = (None,) * others[0].ndim
        return [axes.indexed, fill, *indices, axes.of_part(result.shape)]
    if primitive is last_writes_p:
        return [axes.indexed, *indices, axes.of_part(result.shape)]
    if primitive is updated_p:
        return [axes.indexed, axes.of_part(others[0].shape), *indices, axes.indexed]
    return [axes.of_part(first.shape), *indices, axes.indexed]


def varying_alike(operands: list[Any]) -> tuple[Any, ...]:
    """Inside `shard_map`, each operand must vary across the mesh wherever another does.

    JAX's own operations record that, and XLA removes these, which change nothing.
    """
    if not jax.sharding.get_abstract_mesh().manual_axes:
        return tuple(operands)
    # Made from shapes alone, so that it does not depend on a tangent.
    nothings = [jnp.full_like(operand, False, bool, shape=()) for operand in operands]
    never = jnp.stack(nothings).any()
    with jax.enable_x64(True):  # An operand may have 64 bits where JAX's default is 32.
        return tuple(jnp.where(never, jnp.zeros_like(operand), operand) for operand in operands)


def _infer_new(
    primitive: Any, *operands: Any, encoded: EncodedIndex, shape: tuple[int, ...], form: Any = None
) -> Any:
    if form is None:
        is_read = primitive is get_p
        lengths = split(encoded, shape, operands)[0].resolve(shape).shape if is_read else shape
        form = jax.ShapeDtypeStruct(lengths, operands[0].dtype)
    labels = functools.partial(labels_of, primitive, operands, form, encoded, shape)
    placement = sharding.inferred(operands, labels)
    return operands[0].update(shape=form.shape, dtype=form.dtype, sharding=placement)


def _infer_as_first(*operands: Any, **_: Any) -> Any:
    return operands[0].update(sharding=sharding.on_mesh_of(operands, operands[0].sharding.spec))


get_p.def_abstract_eval(functools.partial(_infer_new, get_p))
embed_p.def_abstract_eval(functools.partial(_infer_new, embed_p))
last_writes_p.def_abstract_eval(functools.partial(_infer_new, last_writes_p))
updated_p.def_abstract_eval(_infer_as_first)
fill_p.def_abstract_eval(_infer_as_first)
for _primitive in (get_p, updated_p, embed_p, last_writes_p, fill_p):
    _primitive.def_impl(functools.partial(xla.apply_primitive, _primitive))
