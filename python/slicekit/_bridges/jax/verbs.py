"""The verbs for arrays that JAX is tracing. Other calls never come here."""

import operator
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
from jax import lax

from slicekit._bridges.jax import rules  # noqa: F401
from slicekit._bridges.jax.conversions import as_array, as_place, as_value, with_masks_listed
from slicekit._bridges.jax.primitives import bind, embed_p, get_p, updated_p
from slicekit._bridges.shared.handover import Box, box_of, filling_mask, is_small
from slicekit._bridges.shared.places import Place


def get(x: Any, index: Any, *, out: Any = None, mode: Any = "raise", fill: Any = 0) -> Any:
    if out is not None:
        raise TypeError("out cannot be written while JAX traces; leave it out to get a new array")
    x = as_array(x)
    place = with_masks_listed(as_place(index, mode=mode), x.shape)
    selection = place.resolve(x.shape)
    if None in selection.shape:
        raise ValueError(
            "the result of a traced mask has no static shape, which jit and vmap need; use "
            "slicekit.updated, or index with jnp.nonzero(mask, size=...)"
        )
    if box := box_of(place, x.shape, selection):
        return lax.rev(x[box.slices], box.flips).reshape(box.selected)
    fill = as_value(fill if mode == "drop" else 0, x)
    return bind(get_p, place, x, fill, shape=selection.shape)


def set(*_: Any, **__: Any) -> NoReturn:
    raise TypeError(
        "what JAX traces is immutable; use slicekit.updated to get a changed copy, which jit "
        "makes in place if the array is donated"
    )


def updated(x: Any, index: Any, value: Any, *, reduce: Any = None, **options: Any) -> Any:
    x = as_array(x)
    value = as_value(value, x, reduce)
    place, box = _write_place(x.shape, index, value, **options)
    # XLA's casts of floats to integers saturate, where NumPy's wrap.
    casts_alike = value.dtype == x.dtype or jnp.issubdtype(x.dtype, jnp.inexact)
    if casts_alike and (mask := filling_mask(place, x, value, reduce)) is not None:
        return jnp.where(mask, value.astype(x.dtype), x)
    if box and casts_alike and reduce is None and _is_better_fused(box.shape, x):
        return x.at[box.slices].set(box.arranged(jnp, value.astype(x.dtype)))
    return bind(updated_p, place, x, value, shape=x.shape, reduce=reduce)


def embed(value: Any, shape: Any, index: Any, **options: Any) -> Any:
    value = as_array(value)
    shape = tuple(map(operator.index, shape if hasattr(shape, "__len__") else [shape]))
    place, box = _write_place(shape, index, value, **options)
    if box and _is_better_fused(shape, value):
        gaps = [(s.start, n - s.stop, s.step - 1) for s, n in zip(box.slices, shape, strict=True)]
        return lax.pad(box.arranged(jnp, value), jnp.zeros((), value.dtype), gaps)
    return bind(embed_p, place, value, shape=shape)


def _is_better_fused(written: tuple[int, ...], like: Any) -> bool:
    """XLA's static reads are as fast as the engine's, but on the CPU its large writes are not."""
    return is_small(written, like.dtype.itemsize) or jax.default_backend() != "cpu"


def _write_place(
    shape: tuple[int, ...],
    index: Any,
    value: Any,
    *,
    mode: Any = "raise",
    unique: Any = False,
    deterministic: Any = False,
) -> tuple[Place, Box | None]:
    place = as_place(index, mode=mode, unique=bool(unique), deterministic=bool(deterministic))
    selection = place.resolve(shape, value.shape)
    if not selection.has_lone_mask:
        place = with_masks_listed(place, shape)
    return place, box_of(place, shape, selection)
