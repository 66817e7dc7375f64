"""slicekit inside PyTorch and JAX, beside the framework's own operation in the same place."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

import slicekit as sk
from jobs import Job, Way, all_jobs
from libraries import (
    compared,
    converted,
    eager_call,
    items_of,
    jax_way,
    jitted_call,
    operands_for,
    slicekit_way,
    spellings,
)
from report import Row
from timing import Call, race


def functional_way(job: Job) -> Way:
    reduce = "add" if job.verb == "add" else None
    if not job.is_in_place:
        return slicekit_way(job)
    return lambda x, i, v: sk.updated(x, i, v, reduce=reduce)


def under_jit() -> Iterator[Row]:
    for job in all_jobs():
        if job.has_static_shapes:
            ways = {"slicekit": functional_way(job), "JAX": jax_way(job)}
            runs = {name: jitted_call(job, way, *operands_for(job)) for name, way in ways.items()}
            yield Row(job.group, job.name, race(compared(job, runs)))


def under_compile() -> Iterator[Row]:
    """A user whose operation compiles badly would leave it eager, so that is a peer too."""
    for job in all_jobs():
        torch.compiler.reset()
        ways = {"slicekit": torch.compile(slicekit_way(job), dynamic=False)}
        for name, way in spellings(job, torch).items():
            ways[f"PyTorch, compiled{name}"] = torch.compile(way, dynamic=False)
            if job.group != "small":  # A call into compiled code takes longer than these do.
                ways[f"PyTorch, eager{name}"] = way
        operands = operands_for(job)
        runs = {name: eager_call(job, way, torch.tensor, *operands) for name, way in ways.items()}
        yield Row(job.group, job.name, race(compared(job, runs)))


def at_listed_positions(job: Job) -> Way:
    """A selection of single elements, whose positions are worked out beforehand."""
    numbers = np.arange(np.prod(job.shape)).reshape(job.shape)
    positions = torch.from_numpy(sk.get(numbers, job.index))
    return lambda x, *_: x.view(-1).index_select(0, positions.view(-1)).view(positions.shape)


def training_step(job: Job, way: Way) -> tuple[Call, Any]:
    leaf = torch.tensor(operands_for(job)[0], dtype=torch.float32, requires_grad=True)
    x, index = leaf.permute(job.axes) if job.axes else leaf, converted(items_of(job), torch.tensor)
    upstream = torch.ones(way(x, index, None).shape)

    def step() -> Any:
        return torch.autograd.grad(way(x, index, None), leaf, upstream)[0]

    return step, np.array(step())


def forward_and_backward() -> Iterator[Row]:
    for job in all_jobs():
        if job.verb == "get":
            ways = {"slicekit": slicekit_way(job)}
            # The gradient of `unfold` would visit every possible window.
            if job.group == "windows":
                ways["PyTorch"] = at_listed_positions(job)
            else:
                ways |= {f"PyTorch{name}": way for name, way in spellings(job, torch).items()}
            runs = {name: training_step(job, way) for name, way in ways.items()}
            yield Row(job.group, job.name, race(compared(job, runs)))


SETTINGS = {
    "Autograd": forward_and_backward,
    "`torch.compile`": under_compile,
    "`jax.jit`": under_jit,
}
