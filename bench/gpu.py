"""The large jobs on a GPU, beside eager PyTorch."""

import sys
import traceback
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from jobs import Job, all_jobs
from libraries import converted, items_of, operands_for, slicekit_way, torch_way
from timing import Call, in_units, race

if TYPE_CHECKING:
    from report import Row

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


def large_jobs() -> Iterator[Job]:
    return (job for job in all_jobs() if job.group != "small")


def measure(job: Job) -> dict[str, float]:
    """Each library's seconds per call, once their results have been compared."""
    ours, result = queued(job, slicekit_way(job))
    theirs, expected = queued(job, torch_way(job))
    np.testing.assert_array_equal(result, expected, job.name)
    times = race({"slicekit": ours, "PyTorch": theirs}, pause=0)
    return {name: seconds / CALLS_PER_WAIT for name, seconds in times.items()}


def all_rows() -> Iterator["Row"]:
    from report import Row  # It needs Matplotlib, which a run of this file does without.

    return (Row(job.group, job.name, measure(job)) for job in large_jobs())


def main() -> None:
    """Prints each job as it ends, so that a job which fails or hangs costs no other's figures."""
    print(f"{torch.cuda.get_device_name():37}{'slicekit':>10}{'PyTorch':>10}")
    jobs, failed = list(large_jobs()), []
    for job in jobs:
        try:
            ours, theirs = measure(job).values()
        except Exception:
            traceback.print_exc()
            failed.append(job.name)
        else:
            figures = f"{in_units(ours):>10}{in_units(theirs):>10}{theirs / ours:7.2f}x"
            print(f"{job.group:9}{job.name:28}{figures}", flush=True)
    print(f"{len(jobs) - len(failed)} jobs measured")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
