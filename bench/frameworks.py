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
    torch_way,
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
    for job in all_jobs():
        torch.compiler.reset()
        runs = {
            name: eager_call(
                job, torch.compile(way, dynamic=False), torch.tensor, *operands_for(job)
            )
            for name, way in {"slicekit": slicekit_way(job), "PyTorch": torch_way(job)}.items()
        }
        yield Row(job.group, job.name, race(compared(job, runs)))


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
            ways = {"slicekit": slicekit_way(job), "PyTorch": torch_way(job)}
            runs = {name: training_step(job, way) for name, way in ways.items()}
            yield Row(job.group, job.name, race(compared(job, runs)))


TABLES = {"autograd": forward_and_backward, "compile": under_compile, "jit": under_jit}
