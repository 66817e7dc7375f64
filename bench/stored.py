"""Times `get` on HDF5 and Zarr, beside those libraries' own spellings and TensorStore."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import tensorstore
import zarr

import report
import slicekit as sk
from timing import Call, race


class Job(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: str
    chunks: tuple[int, ...]
    positions: tuple[np.ndarray, ...]
    """On the first axes."""
    size: int | None = None
    """Of the windows that start at them."""

    @property
    def index(self) -> tuple[Any, ...]:
        return tuple(p if self.size is None else sk.window(p, self.size) for p in self.positions)

    @property
    def boxes(self) -> list[tuple[Any, ...]]:
        starts = zip(*(p.tolist() for p in self.positions), strict=True)
        return [tuple(slice(a, a + self.size) if self.size else a for a in own) for own in starts]

    def coordinates(self) -> tuple[np.ndarray, ...]:
        if self.size is None:
            return self.positions
        steps = np.ix_(*[np.arange(self.size)] * len(self.positions))
        return tuple(np.add.outer(p, own) for p, own in zip(self.positions, steps, strict=True))


def jobs(rng: np.random.Generator) -> Iterator[Job]:
    def at(count: int, *stops: int) -> tuple[np.ndarray, ...]:
        return tuple(rng.integers(0, stop, count) for stop in stops)

    yield Job("2,000 rows", (100_000, 128), "f4", (256, 128), at(2000, 100_000))
    yield Job("256 rows in small chunks", (20_000, 512), "f4", (4, 512), at(256, 20_000))
    yield Job("64 images", (4000, 64, 64, 3), "u1", (1, 64, 64, 3), at(64, 4000))
    yield Job("20,000 points", (4000, 3000), "f4", (250, 250), at(20_000, 4000, 3000))
    yield Job("200 points", (4000, 3000), "f4", (100, 100), at(200, 4000, 3000))
    yield Job("256 windows of tokens", (2**24,), "u2", (2**15,), at(256, 2**24 - 1024), 1024)
    yield Job("128 crops", (4000, 3000), "f4", (250, 250), at(128, 3936, 2936), 64)


def in_a_loop(x: Any, job: Job) -> Call:
    return lambda: np.stack([x[box] for box in job.boxes])


def h5py_ways(x: Any, job: Job) -> dict[str, Call]:
    def sorted_rows() -> Any:
        rows, inverse = np.unique(job.positions[0], return_inverse=True)
        return x[rows][inverse]

    def points() -> Any:
        result, space = np.empty(len(job.positions[0]), x.dtype), x.id.get_space()
        space.select_elements(np.stack(job.positions, 1).astype("u8"))
        x.id.read(h5py.h5s.create_simple(result.shape), space, result)
        return result

    def sorted_loop() -> Any:
        boxes, result = job.boxes, np.empty(sk.shape(job.shape, job.index), x.dtype)
        for number in np.argsort(job.positions[0]).tolist():
            result[number] = x[boxes[number]]
        return result

    if job.size is None and len(job.positions) == x.ndim:
        return {"owner#points": points}
    return {"owner#loop": sorted_loop} | ({} if job.size else {"owner#list": sorted_rows})


def zarr_ways(x: Any, job: Job) -> dict[str, Call]:
    if len(job.positions) < x.ndim:
        return {"owner": lambda: x.oindex[job.positions]}
    ways = {"owner#vindex": lambda: x.vindex[job.coordinates()]}
    return ways | ({"owner#loop": in_a_loop(x, job)} if job.size else {})


def tensorstore_ways(path: Path, job: Job) -> dict[str, Call]:
    x = tensorstore.open({"driver": "zarr3", "kvstore": f"file://{path}"}).result()

    def batch() -> Any:
        with tensorstore.Batch() as together:
            reads = [x[box].read(batch=together) for box in job.boxes]
        return np.stack([read.result() for read in reads])

    return {"TensorStore": batch if job.size else lambda: x.vindex[job.positions].read().result()}


def hdf5(path: Path, values: np.ndarray, job: Job, **options: Any) -> tuple[Any, dict[str, Call]]:
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=values, **options)
    x = h5py.File(path)["x"]
    return x, h5py_ways(x, job)


def in_zarr(path: Path, values: np.ndarray, job: Job, shard: int) -> tuple[Any, dict[str, Call]]:
    shards = (shard * job.chunks[0], *job.chunks[1:]) if shard else None
    x = zarr.create_array(path, data=values, chunks=job.chunks, shards=shards)
    return x, zarr_ways(x, job) | tensorstore_ways(path, job)


LAYOUTS: dict[str, Callable[[Path, np.ndarray, Job], tuple[Any, dict[str, Call]]]] = {
    "HDF5, contiguous": hdf5,
    "HDF5, chunked": lambda *given: hdf5(*given, chunks=given[2].chunks),
    "HDF5, gzip": lambda *given: hdf5(*given, chunks=given[2].chunks, compression=1),
    "Zarr": lambda *given: in_zarr(*given, 0),
    "Zarr, sharded": lambda *given: in_zarr(*given, 16),
}


def measure(layout: str, job: Job, rng: np.random.Generator) -> dict[str, float]:
    """Each peer's time over slicekit's."""
    values = rng.integers(0, 8, job.shape, np.uint8).astype(job.dtype)
    with tempfile.TemporaryDirectory() as folder:
        x, ways = LAYOUTS[layout](Path(folder, "x"), values, job)
        os.sync()
        ways["slicekit"] = lambda: sk.get(x, job.index)
        for way in ways.values():
            np.testing.assert_array_equal(way(), sk.get(values, job.index))
        times = race(ways, rounds=5)
    ours = times.pop("slicekit")
    ratios = {name: seconds / ours for name, seconds in times.items()}
    shown = ", ".join(f"{ratio:.2f}x {name}" for name, ratio in ratios.items())
    print(f"{layout:18}{job.name:26}{ours * 1e3:8.2f} ms  {shown}", flush=True)
    return ratios


def summary(layout: str, rows: list[dict[str, float]]) -> str:
    cells = [layout]
    for peer in ("owner", "TensorStore"):
        ratios = [row[peer] for row in rows if peer in row]
        mean = f"{statistics.geometric_mean(ratios):.1f}" if ratios else ""
        cells += [mean, f"{min(ratios):.2f}" if ratios else ""]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", nargs="*", default=list(LAYOUTS), help="all by default")
    parser.add_argument("--docs", type=Path, help="rewrite the table in this folder")
    arguments = parser.parse_args()
    lines = ["| Layout | Owner | Worst | TensorStore | Worst |", "| --- | --: | --: | --: | --: |"]
    for layout in arguments.layouts:
        rng = np.random.default_rng(0)
        lines.append(summary(layout, [measure(layout, job, rng) for job in jobs(rng)]))
    print("", *lines, sep="\n")
    if arguments.docs:
        report.rewrite(arguments.docs / "performance.md", {"stored": "\n".join(lines)})


if __name__ == "__main__":
    main()
