"""The GPU jobs in JAX: jitted, and with the target of a write donated."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import torch
from jax import Array, lax

from gpu_jobs import Job, crop_geometry, folded

jax.config.update("jax_enable_x64", True)  # It would otherwise refuse int64 indices, or copy them.
UNCHECKED = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def plain(job: Job, x: Array, value: Any, *arrays: Array) -> Array:
    if job.verb == "embed":
        x = jnp.zeros(job.x.shape, value.dtype)
    part = x.at[job.index_of(*arrays)]
    if job.verb == "get":
        return part.get(**UNCHECKED)
    return getattr(part, job.options.get("reduce", "set"))(jnp.asarray(value, x.dtype), **UNCHECKED)


def updated_slice(job: Job, x: Array, value: Array) -> Array:
    value = value + x[job.index] if "reduce" in job.options else value.astype(x.dtype)
    return lax.dynamic_update_slice(x, value, [span.start or 0 for span in job.index])


def padded(job: Job, _: None, value: Array) -> Array:
    spans = ((*span.indices(n), n) for span, n in zip(job.index, job.x.shape, strict=True))
    return jnp.pad(value, [(start, n - stop) for start, stop, _, n in spans])


def masked_write(_: Job, x: Array, value: Array, mask: Array) -> Array:
    ranks = jnp.cumsum(mask.ravel(), dtype="int32").reshape(mask.shape) - 1
    return jnp.where(mask, value.at[ranks].get(mode="clip"), x)


def summed(job: Job, _: None, value: Array, ids: Array) -> Array:
    sums = jnp.zeros(job.x.shape, "float32").at[ids].add(value.astype("float32"), **UNCHECKED)
    return sums.astype(value.dtype)


def bagged(job: Job, _: None, table: Array, ids: Array, weights: Array, ends: Array) -> Array:
    sizes = jnp.diff(ends)
    bags = jnp.repeat(jnp.arange(len(sizes)), sizes, total_repeat_length=len(ids))
    rows, is_mean = table.at[ids].get(**UNCHECKED), job.options["reduce"] == "mean"
    sums = jax.ops.segment_sum(rows if is_mean else rows * weights, bags, len(sizes), True)
    return sums / sizes[:, None].astype(sums.dtype) if is_mean else sums


def messages(job: Job, _: None, table: Array, ids: Array, weights: Array, to: Array) -> Array:
    return summed(job, None, table.at[ids].get(**UNCHECKED) * weights, to)


def last_written(_: Job, x: Array, value: Array, ids: Array) -> Array:
    entries = jnp.arange(len(ids), dtype="int32")
    last = jnp.full(len(x), -1, "int32").at[ids].max(entries, **UNCHECKED)
    return jnp.where(last[:, None] < 0, x, value.at[last].get(mode="clip"))


def crops_by_slices(job: Job, x: Array, _: None, *starts: Array) -> Array:
    size, margin, mode = crop_geometry(job)
    if mode != "clip":
        widths = ((0, 0), (margin, margin), (margin, margin), (0, 0))
        x = jnp.pad(x, widths, "constant" if mode == "drop" else mode)
        starts = (starts[0], starts[1] + margin, starts[2] + margin)
    axes = lax.GatherDimensionNumbers((1, 2, 3), (0,), (0, 1, 2))
    return lax.gather(x, jnp.stack(starts, 1), axes, (1, size, size, x.shape[3]), mode="clip")


def crops_by_positions(job: Job, x: Array, _: None, rows: Array, *starts: Array) -> Array:
    size, _, mode = crop_geometry(job)
    lines = []
    for start, length in zip(starts, x.shape[1:3], strict=True):
        line = (start.clip(0, length - size) if mode == "clip" else start)[:, None]
        line = line + jnp.arange(size)
        lines.append(line if mode == "drop" else folded(line, length, mode))
    part = x.at[rows[:, None, None], lines[0][:, :, None], lines[1][:, None]]
    return part.get(**UNCHECKED | ({"mode": "fill", "fill_value": 0} if mode == "drop" else {}))


def shifted_sum(job: Job, _: None, frames: Array, __: Array) -> Array:
    hops = jnp.split(frames, frames.shape[2] // job.arrays[0].step, 2)
    shifted = (jnp.pad(hop, ((0, 0), (k, len(hops) - 1 - k), (0, 0))) for k, hop in enumerate(hops))
    return sum(shifted).reshape(job.x.shape)


SPELLINGS = {
    "reorder": [lambda job, x, _: jnp.stack([x[..., c] for c in job.index[-1]], -1), plain],
    "tile": [updated_slice],
    "pad": [padded],
    "select": [],
    "masked fill": [lambda _, x, value, mask: jnp.where(mask, jnp.asarray(value, x.dtype), x)],
    "masked write": [masked_write],
    "along": [lambda _, x, __, order: jnp.take_along_axis(x, order, 1, "promise_in_bounds")],
    "bag": [bagged],
    "mean-bag": [bagged],
    "edges": [messages],
    "sum": [summed],
    "ordered sum": [],
    "last write": [last_written],
    "crops": [crops_by_slices, crops_by_positions],
    "overlap-add": [shifted_sum],
}


def jitted(job: Job, way: Callable[..., Array], x: Array, *rest: Any) -> Callable[[], Array]:
    def function(x: Array, *rest: Any) -> Array:
        return way(job, x.transpose(job.axes) if job.axes else x, *rest)

    writes = job.verb == "set"
    compiled = jax.jit(function, donate_argnums=(0,) if writes else ())
    x = x.copy() if writes else x

    def call() -> Array:
        nonlocal x
        result = compiled(x, *rest)
        if writes:
            x = result
        return result

    return call


def shared(operand: Any) -> Any:
    if torch.is_tensor(operand):
        return jnp.from_dlpack(operand)
    return None if operand is None else jnp.asarray(operand)


def calls(job: Job, operands: tuple[Any, ...]) -> Iterator[Callable[[], Array]]:
    for way in SPELLINGS.get(job.idiom, [plain]):
        yield jitted(job, way, *map(shared, operands))
