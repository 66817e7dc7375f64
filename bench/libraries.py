"""Turns a job into a call for each library. Every call works on its own copy of the operands."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import torch

import slicekit as sk
from jobs import Job, Way
from timing import Call

jax.config.update("jax_enable_x64", True)
jax.tree_util.register_pytree_node(
    sk.Window, lambda w: ([w.starts], w.size), lambda size, held: sk.window(held[0], size)
)


def operands_for(job: Job) -> tuple[Any, Any]:
    """The array and the value: small whole numbers, so that sums are exact in any order."""
    rng = np.random.default_rng(1)
    x = rng.integers(0, 8, job.shape, np.uint8).astype(job.dtype)
    if job.verb in ("get", "fill"):
        return x, 3
    selected = sk.shape(x.transpose(job.axes).shape if job.axes else x.shape, job.index)
    return x, rng.integers(0, 8, selected, np.uint8).astype(job.dtype)


def slicekit_way(job: Job) -> Way:
    shape = job.shape
    return {
        "get": lambda x, i, _: sk.get(x, i),
        "set": lambda x, i, v: sk.set(x, i, v),
        "fill": lambda x, i, v: sk.set(x, i, v),
        "add": lambda x, i, v: sk.set(x, i, v, reduce="add"),
        "updated": lambda x, i, v: sk.updated(x, i, v),
        "embed": lambda _, i, v: sk.embed(v, shape, i),
    }[job.verb]


def eager_way(job: Job, library: Any) -> Way:
    """Plain indexing, which NumPy and PyTorch spell alike."""

    def assign(x: Any, i: Any, v: Any) -> Any:
        x[i] = v
        return x

    def add(x: Any, i: Any, v: Any) -> None:
        view = x[i]
        view += v

    def read(x: Any, i: Any, _: Any) -> Any:
        return x[i].copy()

    def read_tensor(x: Any, i: Any, _: Any) -> Any:
        return x[i].clone(memory_format=torch.contiguous_format)

    if job.verb == "get" and any(is_array(item) for item in items_of(job)):
        return lambda x, i, _: x[i]
    shape, copy = job.shape, np.ndarray.copy if library is np else torch.clone
    return {
        "get": read if library is np else read_tensor,
        "add": add,
        "updated": lambda x, i, v: assign(copy(x), i, v),
        "embed": lambda x, i, v: assign(
            np.zeros(shape, x.dtype) if library is np else x.new_zeros(shape), i, v
        ),
    }.get(job.verb, assign)


def spellings(job: Job, library: Any) -> dict[str, Way]:
    """NumPy's or PyTorch's ways, by what follows the library in their names."""
    name = library.__name__
    own = {key.removeprefix(name): way for key, way in job.ways.items() if key.startswith(name)}
    return {"": eager_way(job, library)} | own


def jax_way(job: Job) -> Way:
    return job.ways.get("jax") or {
        "get": lambda x, i, _: x[i],
        "add": lambda x, i, v: x.at[i].add(v),
        "embed": lambda x, i, v: jax.vjp(lambda whole: whole[i], x)[1](v)[0],
    }.get(job.verb, lambda x, i, v: x.at[i].set(v))


def items_of(job: Job) -> tuple[Any, ...]:
    return job.index if isinstance(job.index, tuple) else (job.index,)


def is_array(item: object) -> bool:
    return isinstance(item, np.ndarray | sk.Window)


def converted(tree: Any, convert: Callable[[Any], Any]) -> Any:
    return jax.tree.map(lambda leaf: convert(leaf) if isinstance(leaf, np.ndarray) else leaf, tree)


def eager_call(
    job: Job, way: Way, convert: Callable[[Any], Any], x: Any, value: Any
) -> tuple[Call, Any]:
    """The call, and its result from one run."""
    x, index, value = converted((x, items_of(job), value), convert)
    if job.axes:
        x = x.permute(job.axes) if torch.is_tensor(x) else x.transpose(job.axes)
    result = way(x, index, value)
    return lambda: way(x, index, value), np.array(x if job.is_in_place else result)


def jitted_call(job: Job, way: Way, x: Any, value: Any) -> tuple[Call, Any]:
    items = items_of(job)

    def function(x: Any, arrays: dict[int, Any], value: Any) -> Any:
        index = tuple(arrays.get(place, item) for place, item in enumerate(items))
        return way(x.transpose(job.axes) if job.axes else x, index, value)

    compiled = jax.jit(function, donate_argnums=(0,) * job.is_in_place)
    arrays = {place: item for place, item in enumerate(items) if is_array(item)}
    operands = converted([x, arrays, value], jax.numpy.array)

    def call() -> Any:
        result = compiled(*operands).block_until_ready()
        if job.is_in_place:
            operands[0] = result
        return result

    return call, np.array(call())


def calls_for(job: Job, x: Any, value: Any) -> dict[str, Call]:
    """A call for each library that can do the job, once all their results have been compared."""
    ours = slicekit_way(job)
    runs = {
        "slicekit": eager_call(job, ours, np.array, x, value),
        "slicekit on tensors": eager_call(job, ours, torch.tensor, x, value),
    }
    for label, library, convert in ("NumPy", np, np.array), ("PyTorch", torch, torch.tensor):
        for name, way in spellings(job, library).items():
            runs[label + name] = eager_call(job, way, convert, x, value)
    if job.has_static_shapes:
        runs["JAX"] = jitted_call(job, jax_way(job), x, value)
    return compared(job, runs)


def compared(job: Job, runs: dict[str, tuple[Call, Any]]) -> dict[str, Call]:
    for name, (_, result) in runs.items():
        np.testing.assert_array_equal(result, runs["slicekit"][1], f"{name} on {job.name}")
    return {name: call for name, (call, _) in runs.items()}
