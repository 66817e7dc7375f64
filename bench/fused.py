"""Times seeded jobs that gather, scale and reduce, beside the routines that are made for them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import scipy.sparse
import torch
from torch.nn.functional import embedding_bag

import report
import slicekit as sk
from rivals import log_uniform, parser, pick, share_thread_count, summarise
from timing import Call, race

WIDTHS = [1, 3, 8, 16, 40, 64, 100, 300, 768]
TYPES = [torch.float32] * 3 + [torch.float64, torch.float16, torch.bfloat16]
TARGETS = ["segments", "sorted array", "unsorted array"]


@dataclass
class Job:
    targets: str
    reduce: Any
    x: torch.Tensor
    src: torch.Tensor
    dst: torch.Tensor
    count: int
    """Of the targets."""
    weights: torch.Tensor | None

    @property
    def numpy_weights(self) -> np.ndarray | None:
        return None if self.weights is None else self.weights.numpy()

    def __str__(self) -> str:
        weighted = "" if self.weights is None else "weighted "
        types = f"{self.x.dtype} by {self.src.dtype}".replace("torch.", "")
        size = f"{len(self.src)} x {self.x.shape[1]}"
        return f"{weighted}{self.reduce} of {size} {types} into {self.count}"


def draw(rng: np.random.Generator, largest: float) -> Job:
    """Its values are small whole numbers, so that sums are exact in any order."""

    def positions(length: int) -> torch.Tensor:
        odds = rng.permutation(np.arange(1.0, length + 1) ** -pick(rng, [0, 0.75]))
        return torch.from_numpy(rng.choice(length, entries, p=odds / odds.sum())).to(index_type)

    width, dtype, index_type = (
        pick(rng, WIDTHS),
        pick(rng, TYPES),
        pick(rng, [torch.int64, torch.int32]),
    )
    selected = log_uniform(rng, 1e5, largest)
    entries = int(np.clip(selected / width / dtype.itemsize, 200, 2e6))
    rows, count = (entries // pick(rng, [2, 8, 30]) for _ in range(2))
    targets, reduce = pick(rng, TARGETS), pick(rng, ["add", "add", "add", "mean", "max"])
    dst = positions(count) if targets == "unsorted array" else positions(count).sort().values
    is_weighted = reduce == "add" and rng.random() < 0.5
    weights = torch.from_numpy(rng.integers(1, 3, entries)).to(dtype) if is_weighted else None
    x = torch.from_numpy(rng.integers(-3, 4, (rows, width))).to(dtype)
    return Job(targets, reduce, x, positions(rows), dst, count, weights)


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def add_row(to: Any, row: Any, weights: Any, edge: int) -> None:
    """Numba compiles only the branch that the type of `weights` takes."""
    if weights is None:
        for k in range(len(row)):
            to[k] += row[k]
    else:
        weight = weights[edge]
        for k in range(len(row)):
            to[k] += weight * row[k]


@numba.njit(cache=False)  # type: ignore[untyped-decorator]
def edge_loop(out: Any, dst: Any, x: Any, src: Any, weights: Any) -> Any:
    for edge in range(len(src)):
        add_row(out[dst[edge]], x[src[edge]], weights, edge)
    return out


@numba.njit(parallel=True)  # type: ignore[untyped-decorator]
def bag_loop(offsets: Any, x: Any, src: Any, weights: Any) -> Any:
    out = np.zeros((len(offsets) - 1, x.shape[1]), x.dtype)
    for bag in numba.prange(len(out)):
        to = out[bag]
        for edge in range(offsets[bag], offsets[bag + 1]):
            add_row(to, x[src[edge]], weights, edge)
    return out


def scatters(job: Job) -> Iterator[tuple[str, Call]]:
    """The rivals for targets in any order."""
    x, src, dst, shape = job.x, job.src, job.dst.long(), (job.count, job.x.shape[1])
    column = None if job.weights is None else job.weights[:, None]

    def messages() -> torch.Tensor:
        rows = x.index_select(0, src)
        return rows if column is None else rows.mul_(column)

    if job.reduce != "add":
        wide, name = dst[:, None].expand(-1, shape[1]), {"mean": "mean", "max": "amax"}[job.reduce]
        yield (
            "scatter_reduce_",
            lambda: x.new_zeros(shape).scatter_reduce_(
                0, wide, messages(), name, include_self=False
            ),
        )
        return
    yield "index_add_", lambda: x.new_zeros(shape).index_add_(0, dst, messages())
    if x.itemsize > 2:
        arrays = job.dst.numpy(), x.numpy(), src.numpy(), job.numpy_weights
        yield "Numba", lambda: edge_loop(np.zeros(shape, arrays[1].dtype), *arrays)


def bags(job: Job, offsets: torch.Tensor) -> Iterator[tuple[str, Call]]:
    """The rivals for sorted targets. Given only an array, they must find the offsets first."""
    x, src, weights, numbers = job.x, job.src, job.weights, torch.arange(job.count + 1).to(job.dst)
    mode = {"add": "sum"}.get(job.reduce, job.reduce)

    def starts() -> torch.Tensor:
        return (
            offsets if job.targets == "segments" else torch.searchsorted(job.dst, numbers).to(src)
        )

    yield (
        "embedding_bag",
        lambda: embedding_bag(src, x, starts()[:-1], mode=mode, per_sample_weights=weights),
    )
    if x.itemsize == 2:
        return
    values, size = x.new_ones(len(src)) if weights is None else weights, (job.count, len(x))
    if job.reduce == "add":
        arrays = x.numpy(), src.numpy(), job.numpy_weights
        yield "Numba#bags", lambda: bag_loop(starts().numpy(), *arrays)
    if job.targets != "segments":
        return
    matrix = torch.sparse_csr_tensor(offsets, src, values, size, check_invariants=False)
    yield "sparse.mm", lambda: torch.sparse.mm(matrix, x, {"max": "amax"}.get(mode, mode))
    if job.reduce == "add":
        theirs = scipy.sparse.csr_array((values.numpy(), src.numpy(), offsets.numpy()), size)
        yield "SciPy", lambda: theirs @ x.numpy()


def measure(job: Job) -> report.Row:
    offsets = torch.searchsorted(job.dst.sort().values, torch.arange(job.count + 1)).to(job.src)
    index = sk.segments(offsets) if job.targets == "segments" else job.dst
    scale, shape = (
        None if job.weights is None else job.weights[:, None],
        (job.count, job.x.shape[1]),
    )

    def ours() -> Any:
        return sk.embed(sk.part(job.x, job.src, scale=scale), shape, index, reduce=job.reduce)

    rivals = dict(scatters(job)) | (
        dict(bags(job, offsets)) if job.targets != "unsorted array" else {}
    )
    exact = Job(
        **vars(job)
        | {"x": job.x.double(), "weights": None if scale is None else scale[:, 0].double()}
    )
    expected: Any = next(scatters(exact))[1]()
    torch.testing.assert_close(ours(), expected.to(job.x.dtype))
    # Some rivals round 16-bit floats at every step, and so have other results.
    for call in rivals.values() if job.x.itemsize > 2 else ():
        torch.testing.assert_close(torch.as_tensor(call()), expected.to(job.x.dtype))
    return report.Row(job.targets, str(job), race({"slicekit": ours, **rivals}, rounds=3))


def main() -> None:
    arguments = parser(__doc__, jobs=60, largest=2e8).parse_args()
    warnings.filterwarnings("ignore", "Sparse")
    share_thread_count(torch.set_num_threads, numba.set_num_threads)
    rng = np.random.default_rng(arguments.seed)
    rows = (measure(draw(rng, arguments.largest)) for _ in range(arguments.jobs))
    summarise(rows, arguments, heading="Targets", groups=TARGETS, marker="fused")


if __name__ == "__main__":
    main()
