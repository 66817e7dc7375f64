"""Seeded random jobs, which nobody has tuned for."""

import math
from typing import Any

import numpy as np

import slicekit as sk
from jobs import Job
from libraries import items_of

DTYPES = ["u1", "u1", "i2", "f2", "f4", "f4", "f4", "i8", "f8", "c16"]
KINDS = ["slices"] * 4 + ["gathers"] * 2 + ["masks", "windows"]
VERBS = ["get", "get", "get", "set", "fill", "updated", "add", "embed"]
MOST_ENTRIES = 10_000_000  # Or the index arrays would be many times the size of the array.


class Drawer:
    """Sizes are spread evenly over the powers of ten, and lengths are whatever that gives."""

    def __init__(self, seed: int, smallest: float, largest: float) -> None:
        self.rng, self.sizes = np.random.default_rng(seed), np.log([smallest, largest])

    def pick(self, options: Any) -> Any:
        return options[self.rng.integers(len(options))]

    def shape(self, itemsize: int) -> tuple[int, ...]:
        elements, shape = np.exp(self.rng.uniform(*self.sizes)) / itemsize, []
        shares = np.sort(self.rng.dirichlet(np.ones(self.rng.integers(1, 7))))
        for axis, share in enumerate(shares):
            shape.append(
                max(round((elements / math.prod(shape)) ** (share / shares[axis:].sum())), 1)
            )
        return tuple(self.rng.permutation(shape).tolist())

    def slice(self, length: int) -> slice:
        margin = int(self.rng.integers(length // 4 + 1))
        step = self.pick([1, 1, 1, 1, 1, 2, 3, -1])
        return slice(None, None, step) if step < 0 or margin % 2 else slice(margin, None, step)

    def lookups(self, kind: str, lengths: tuple[int, ...]) -> list[Any]:
        if kind == "masks":
            return [self.rng.random(lengths, np.float32) < self.pick([0.02, 0.5, 0.9])]
        sizes = [int(n ** self.rng.random()) if kind == "windows" else 1 for n in lengths]
        count = math.prod(lengths) / math.prod(sizes) * self.pick([0.1, 0.5, 1])
        count = min(int(count) + 1, MOST_ENTRIES)
        starts = [
            self.rng.integers(0, n - s + 1, count) for n, s in zip(lengths, sizes, strict=True)
        ]
        return list(map(sk.window, starts, sizes)) if kind == "windows" else starts

    def index(self, kind: str, shape: tuple[int, ...]) -> tuple[Any, ...]:
        items: list[Any] = [self.slice(length) for length in shape]
        first = int(self.rng.integers(len(shape))) * int(self.rng.integers(2))
        last = first + self.pick([1, 1, 2] if kind == "windows" else [1, 1, 2, 6])
        if kind != "slices":
            items[first:last] = self.lookups(kind, shape[first:last])
        return tuple(items)

    def job(self) -> Job:
        kind, dtype, verb = self.pick(KINDS), self.pick(DTYPES), self.pick(VERBS)
        shape = self.shape(np.dtype(dtype).itemsize)
        is_transposed = verb not in ("embed", "updated") and self.rng.random() < 0.25
        axes = tuple(self.rng.permutation(len(shape)).tolist()) if is_transposed else None
        index = self.index(kind, tuple(shape[axis] for axis in axes) if axes else shape)
        return Job(kind, f"{verb} {dtype} {shape}", verb, dtype, shape, index, axes=axes)


def spelled(job: Job) -> str:
    def text(item: Any) -> str:
        if isinstance(item, sk.Window):
            return f"window({text(item.starts)}, {item.size})"
        return (
            f"{item.dtype}{list(item.shape)}" if hasattr(item, "shape") else sk.format_index(item)
        )

    return f"[{', '.join(map(text, items_of(job)))}]" + f" of the transpose {job.axes}" * bool(
        job.axes
    )
