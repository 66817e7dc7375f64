"""The verbs for arrays that JAX is tracing, and its random keys. Other calls never come here."""

import operator
from typing import Any, NoReturn

import numpy as np
from jax import lax

from slicekit._fallbacks.sides import names_target
from slicekit._frameworks.jax import keys, lowering, part_verbs, rules  # noqa: F401
from slicekit._frameworks.jax.conversions import (
    as_array,
    as_encoded,
    as_fill,
    as_value,
    with_masks_listed,
)
from slicekit._frameworks.jax.primitives import bind, bind_fill, embed_p, get_p, updated_p
from slicekit._frameworks.jax.sharding import can_be_sliced
from slicekit._frameworks.shared.arguments import lengths_in
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.shared.gradients import with_rank
from slicekit._frameworks.shared.native import box_of, filling_mask
from slicekit._frameworks.shared.parts import is_part_call
from slicekit._frameworks.shared.values import as_assigned, check_takes_plain_values, takes_fill
from slicekit._parts import Part


def get(x: Any, index: Any, *, out: Any = None, mode: Any = "raise", fill: Any = 0) -> Any:
    if out is not None:
        raise TypeError("out cannot be written while JAX traces; leave it out to get a new array")
    if keys.is_keys(x):
        return keys.get(x, index, mode, fill)
    has_fill, x = takes_fill(x, index, mode, fill), as_array(x)
    encoded = with_masks_listed(as_encoded(index, mode=mode), x.shape)
    selection = encoded.resolve(x.shape)
    if None in selection.shape and "?%" in encoded.tokens:
        raise ValueError(
            "traced offsets give the result no static shape; pass segments(offsets, total)"
        )
    if None in selection.shape:
        raise ValueError(
            "the result of a traced mask has no static shape, which jit and vmap need; use "
            "slicekit.updated, or index with jnp.nonzero(mask, size=...)"
        )
    fill = as_fill(fill if has_fill else np.zeros((), x.dtype), x)
    if (box := box_of(encoded, x.shape, selection)) and can_be_sliced(x, box.shape):
        return lax.rev(x[box.slices], box.flips).reshape(box.selected)
    return bind(get_p, encoded, x, fill, shape=x.shape)


def set(*_: Any, **__: Any) -> NoReturn:
    raise TypeError(
        "JAX's arrays are immutable; use slicekit.updated to get a changed copy, which jit "
        "makes in place if the array is donated"
    )


@names_target
def updated(
    x: Any, index: Any, value: Any, *, reduce: Any = None, include_self: Any = True, **options: Any
) -> Any:
    value = keys.computed(value)
    if keys.is_keys(x) or keys.is_keys(value):
        return keys.updated(x, index, value, reduce, options)
    check_takes_plain_values(x)
    x = as_array(x)
    encoded = as_encoded(index, **options)
    if is_part_call(index, value, reduce, include_self):
        return part_verbs.updated(x, encoded, value, reduce, bool(include_self))
    value = part_verbs.computed(value) if isinstance(value, Part) else value
    if reduce == "mul" and not include_self:
        x = updated(x, index, 1, **options)
    has_arrays = encoded.resolve(x.shape).has_arrays
    value = as_value(as_assigned(value, x, encoded, reduce), x, reduce, has_arrays)
    encoded = _checked(encoded, x.shape, value)
    if (mask := filling_mask(encoded, x, value, reduce)) is not None:
        return bind_fill(x, with_rank(value, x.ndim), mask)
    return bind(updated_p, encoded, x, value, shape=x.shape, reduce=reduce)


@names_target
def embed(value: Any, shape: Any, index: Any, *, reduce: Any = None, **options: Any) -> Any:
    value, shape = keys.computed(value), tuple(map(operator.index, lengths_in(shape)))
    reduce = "add" if reduce is None else reduce
    if is_part_call(index, value, reduce, include_self=reduce == "add"):
        return part_verbs.embed(value, shape, as_encoded(index, **options), reduce)
    if reduce == "mul":
        zeros = part_verbs.zeros_for(value, shape)
        return updated(zeros, index, value, reduce=reduce, include_self=False, **options)
    if keys.is_keys(value):
        return keys.embed(value, shape, index, options)
    value = as_array(value)
    return bind(embed_p, _checked(as_encoded(index, **options), shape, value), value, shape=shape)


def _checked(encoded: EncodedIndex, shape: tuple[int, ...], value: Any) -> EncodedIndex:
    has_lone_mask = encoded.resolve(shape, value.shape).has_lone_mask
    return encoded if has_lone_mask else with_masks_listed(encoded, shape)
