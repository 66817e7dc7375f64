"""Times seeded random jobs, which nobody has tuned for, beside NumPy's and PyTorch's indexing."""

import argparse
import contextlib
from statistics import geometric_mean
from typing import Any

import numpy as np
import torch

import slicekit as sk
from jobs import Job
from libraries import eager_call, eager_way, items_of, operands_for, slicekit_way
from report import Row
from timing import race

DTYPES = ["u1", "u1", "f2", "f4", "f4", "f4", "i8", "c16"]
KINDS = ["slices", "slices", "slices", "gathers", "gathers", "masks"]


class Drawer:
    def __init__(self, seed: int, largest: float) -> None:
        self.rng, self.largest = np.random.default_rng(seed), largest

    def pick(self, options: Any) -> Any:
        return options[self.rng.integers(len(options))]

    def shape(self, itemsize: int) -> tuple[int, ...]:
        elements = np.exp(self.rng.uniform(np.log(100), np.log(self.largest))) / itemsize
        shares = self.rng.dirichlet(np.ones(self.rng.integers(1, 7)))
        return tuple(int(elements**share) + 1 for share in shares)

    def slice(self, length: int) -> slice:
        margin = int(self.rng.integers(length // 4 + 1))
        step = self.pick([1, 1, 1, 1, 1, 2, 3, -1])
        return slice(None, None, step) if step < 0 or margin % 2 else slice(margin, None, step)

    def index(self, kind: str, shape: tuple[int, ...]) -> tuple[Any, ...]:
        items: list[Any] = [self.slice(length) for length in shape]
        first = int(self.rng.integers(len(shape))) * int(self.rng.integers(2))
        last = min(first + self.pick([1, 1, 2, 6]), len(shape))
        if kind == "masks":
            items[first:last] = [self.rng.random(shape[first:last]) < self.pick([0.02, 0.5, 0.9])]
        elif kind == "gathers":
            count = int(np.prod(shape[first:last]) * self.pick([0.1, 0.5, 1])) + 1
            items[first:last] = [self.rng.integers(0, n, count) for n in shape[first:last]]
        return tuple(items)

    def job(self) -> Job:
        kind, dtype = self.pick(KINDS), self.pick(DTYPES)
        verbs = ["get", "get", "get", "set", "fill", "updated"] + ["add", "embed"] * (
            kind == "slices"
        )
        verb, shape = self.pick(verbs), self.shape(np.dtype(dtype).itemsize)
        is_transposed = verb not in ("embed", "updated") and self.rng.random() < 0.25
        axes = tuple(self.rng.permutation(len(shape)).tolist()) if is_transposed else None
        index = self.index(kind, tuple(shape[axis] for axis in axes) if axes else shape)
        return Job(kind, f"{verb} {dtype} {shape}", verb, dtype, shape, index, axes=axes)


def measure(job: Job, convert: Any) -> Row:
    x, value = operands_for(job)
    ours, result = eager_call(job, slicekit_way(job), convert, x, value)
    numpy, expected = eager_call(job, eager_way(job, np), np.array, x, value)
    np.testing.assert_array_equal(result, expected, job.name)
    calls = {"slicekit": ours, "NumPy": numpy}
    with contextlib.suppress(ValueError):  # PyTorch has no negative steps.
        calls["PyTorch"] = eager_call(job, eager_way(job, torch), torch.tensor, x, value)[0]
    return Row(job.group, job.name, race(calls, rounds=3, pause=0))


def spelled(job: Job) -> str:
    items = [
        f"{i.dtype}{list(i.shape)}" if isinstance(i, np.ndarray) else sk.format_index(i)
        for i in items_of(job)
    ]
    return f"[{', '.join(items)}]" + (f" of the transpose {job.axes}" if job.axes else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--largest", type=float, default=1e8, help="bytes in the largest array")
    parser.add_argument("--tensors", action="store_true", help="give slicekit PyTorch's tensors")
    arguments = parser.parse_args()

    np.seterr(over="ignore")  # Sums grow without bound while they are timed.
    drawer = Drawer(arguments.seed, arguments.largest)
    jobs = [drawer.job() for _ in range(arguments.jobs)]
    rows = [(measure(job, torch.tensor if arguments.tensors else np.array), job) for job in jobs]
    rows.sort(key=lambda pair: pair[0].ratio)
    for row, job in rows[:15]:
        print(row, spelled(job))
    mean = geometric_mean(row.ratio for row, _ in rows)
    print(f"{len(rows)} jobs: {mean:.2f}x the better peer (geometric mean); the worst are above")


if __name__ == "__main__":
    main()
