"""Slices of files that are in the page cache, and gathers on a Dask cluster."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import safetensors.torch
import torch
from distributed import Client, LocalCluster, wait

import slicekit as sk
import slicekit.dask as skd
from report import Row
from timing import Call, race


def ways_to_read(folder: Path, index: Any) -> dict[str, Call]:
    """Each call opens the file, as a process that loads its shard does."""

    def mapped() -> Any:
        part = np.load(folder / "x.npy", mmap_mode="r")[index]
        return part if isinstance(index, np.ndarray) else np.array(part)

    def sliced() -> Any:
        with safetensors.safe_open(folder / "x.safetensors", "pt") as file:
            if isinstance(index, np.ndarray):
                return file.get_slice("x")[torch.from_numpy(index)]
            return file.get_slice("x")[index].clone(memory_format=torch.contiguous_format)

    def plain() -> None:
        with open(folder / "x.npy", "rb") as file:
            os.preadv(file.fileno(), [np.empty(size, np.uint8)], 0)

    ways = {
        "slicekit": lambda: sk.open(folder / "x.safetensors")["x"][index],
        "NumPy mmap": mapped,
        "safetensors": sliced,
    }
    size = mapped().nbytes
    for way in ways.values():
        np.testing.assert_array_equal(way(), mapped())
    return {**ways, "plain read": plain}


def from_files() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for rows, columns, dtype in [(32_000, 4096, "f2"), (50_257, 768, "f4"), (1_000_000, 64, "f4")]:
        x = rng.integers(0, 8, (rows, columns), np.uint8).astype(dtype)
        with tempfile.TemporaryDirectory() as name:
            np.save(Path(name, "x.npy"), x)
            safetensors.torch.save_file({"x": torch.from_numpy(x)}, Path(name, "x.safetensors"))
            os.sync()
            for job, index in [
                ("a quarter of the rows", np.s_[rows // 4 : rows // 2]),
                ("a quarter of the columns", np.s_[:, columns // 4 : columns // 2]),
                ("4,096 random rows", rng.integers(0, rows, 4096)),
            ]:
                yield Row(f"{x.shape} {x.dtype} ", job, race(ways_to_read(Path(name), index)))


def ways_to_read_again(path: Path, index: Any) -> dict[str, Call]:
    """The file stays open, and the mapping has its pages, as in a data loader."""
    x, mapped = sk.open(path), np.load(path, mmap_mode="r").view(np.ndarray)
    np.testing.assert_array_equal(x[index], mapped[index])
    if isinstance(index, np.ndarray):
        return {"slicekit": lambda: x[index], "NumPy mmap": lambda: mapped.take(index, 0)}
    return {"slicekit": lambda: x[index], "NumPy mmap": lambda: np.array(mapped[index])}


def from_open_files() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for rows, columns, dtype in [(50_257, 768, "f2"), (1_000_000, 64, "f4"), (8_000_000, 4, "f4")]:
        with tempfile.TemporaryDirectory() as name:
            np.save(
                path := Path(name, "x.npy"), np.resize(np.arange(99, dtype=dtype), (rows, columns))
            )
            os.sync()
            jobs = {f"{n:,} random rows": rng.integers(0, rows, n) for n in (256, 4096, 100_000)}
            for job, index in (jobs | {"a column": np.s_[:, 1]}).items():
                yield Row(f"{rows, columns} {dtype} ", job, race(ways_to_read_again(path, index)))


def on_a_cluster() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    x, rows = rng.random((2_000_000, 64), np.float32), rng.integers(0, 2_000_000, 100_000)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with tempfile.TemporaryDirectory() as name, LocalCluster(**options) as cluster, Client(cluster):
        np.save(path := Path(name, "x.npy"), x)
        stored = skd.from_file(path, chunks=(125_000, 64))
        held: da.Array = stored.map_blocks(np.copy).persist()
        wait(held)
        for place, array in [("in a file", stored), ("in the workers' memory", held)]:
            ways = {
                "slicekit": lambda array=array: skd.get(array, rows).compute(),
                "Dask": lambda array=array: array[rows].compute(),
            }
            for way in ways.values():
                np.testing.assert_array_equal(way(), x[rows])
            yield Row("gather", f"100,000 rows {place}", race(ways, rounds=3))


SETTINGS = {"Files": from_files, "Files that stay open": from_open_files, "Dask": on_a_cluster}
