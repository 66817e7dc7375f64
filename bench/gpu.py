"""The large jobs on a GPU, beside eager PyTorch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from jobs import Job, all_jobs
from libraries import converted, eager_way, items_of, operands_for, slicekit_way
from report import Row
from timing import Call, race

CALLS_PER_WAIT = 20


def queued(job: Job, way: Any) -> tuple[Call, Any]:
    """A run of calls and a wait for them, and the first one's result."""
    x, value = operands_for(job)
    x, index, value = converted((x, items_of(job), value), lambda a: torch.tensor(a, device="cuda"))
    x = x.permute(job.axes) if job.axes else x
    result = way(x, index, value)

    def call() -> None:
        for _ in range(CALLS_PER_WAIT):
            way(x, index, value)
        torch.cuda.synchronize()

    return call, (x if job.is_in_place else result).cpu().numpy()


def all_rows() -> Iterator[Row]:
    for job in all_jobs():
        if job.group != "small":
            ours, result = queued(job, slicekit_way(job))
            theirs, expected = queued(job, job.ways.get("torch", eager_way(job, torch)))
            np.testing.assert_array_equal(result, expected, job.name)
            times = race({"slicekit": ours, "PyTorch": theirs}, pause=0)
            yield Row(job.group, job.name, {name: t / CALLS_PER_WAIT for name, t in times.items()})
