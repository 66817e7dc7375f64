"""The GPU jobs in CuPy, which shares PyTorch's default stream."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import cupy as cp
import torch
from cupy import ndarray
from cupyx.scipy.sparse import csr_matrix

from gpu_jobs import Job, crop_geometry


def plain(job: Job, x: ndarray, value: Any, *arrays: ndarray) -> ndarray:
    index = job.index_of(*arrays)
    if job.verb == "get":
        return x[index] if arrays or job.idiom == "reorder" else x[index].copy(order="C")
    if job.verb != "set":
        x = x.copy() if job.verb == "updated" else cp.zeros(job.x.shape, value.dtype)
    if "reduce" in job.options:
        part = x[index]
        part += value
    else:
        x[index] = value
    return x


def masked_fill(_: Job, x: ndarray, value: int, mask: ndarray) -> ndarray:
    cp.copyto(x, x.dtype.type(value), where=mask)
    return x


def summed(job: Job, _: None, value: ndarray, ids: ndarray) -> ndarray:
    sums = cp.zeros(job.x.shape, "float32")
    cp.add.at(sums, ids, value.astype("float32", copy=False))
    return sums.astype(value.dtype, copy=False)


def greatest(_: Job, x: ndarray, value: ndarray, ids: ndarray) -> ndarray:
    x = x.copy()
    cp.maximum.at(x, ids, value)
    return x


def last_written(_: Job, x: ndarray, value: ndarray, ids: ndarray) -> ndarray:
    last = cp.zeros(len(x), "int32")
    cp.maximum.at(last, ids, cp.arange(len(ids), dtype="int32"))
    x[ids] = value[last[ids]]
    return x


def counted(_: Job, x: ndarray, __: int, ids: ndarray) -> ndarray:
    x += cp.bincount(ids, minlength=len(x))
    return x


def counted_atomically(_: Job, x: ndarray, value: int, ids: ndarray) -> ndarray:
    cp.add.at(x, ids, value)
    return x


def bagged(job: Job, _: None, table: ndarray, ids: ndarray, *rest: ndarray) -> ndarray:
    weights, ends = rest
    is_mean = job.options["reduce"] == "mean"
    factors = cp.ones(len(ids), table.dtype) if is_mean else weights[:, 0]
    sums = csr_matrix((factors, ids, ends), (job.x.shape[0], len(table))) @ table
    return sums / cp.diff(ends)[:, None].astype(sums.dtype) if is_mean else sums


def bagged_atomically(job: Job, _: None, table: ndarray, ids: ndarray, *rest: ndarray) -> ndarray:
    """CuPy's sparse product sorts the entries, and copies the whole table to Fortran order."""
    weights, ends = rest
    bags = cp.searchsorted(ends[1:], cp.arange(len(ids)), "right")
    if job.options["reduce"] == "add":
        return messages(job, None, table, ids, weights, bags)
    return summed(job, None, table[ids], bags) / cp.diff(ends)[:, None].astype(table.dtype)


def messages(job: Job, _: None, table: ndarray, ids: ndarray, *rest: ndarray) -> ndarray:
    weights, targets = rest
    return summed(job, None, table[ids] * weights, targets)


def crops(job: Job, x: ndarray, _: None, rows: ndarray, *starts: ndarray) -> ndarray:
    size, margin, mode = crop_geometry(job)
    if mode == "clip":
        top, left = (at.clip(0, n - size) for at, n in zip(starts, x.shape[1:3], strict=True))
    else:
        widths = ((0, 0), (margin, margin), (margin, margin), (0, 0))
        x = cp.pad(x, widths, "constant" if mode == "drop" else mode)
        top, left = (at + margin for at in starts)
    line = cp.arange(size)
    return x[rows[:, None, None], (top[:, None] + line)[..., None], left[:, None, None] + line]


def shifted_sum(job: Job, _: None, frames: ndarray, starts: ndarray) -> ndarray:
    hop, sums = job.arrays[0].step, cp.zeros(job.x.shape, frames.dtype)
    for k in range(frames.shape[2] // hop):
        part = sums.reshape(len(sums), -1, hop)[:, k : k + len(starts)]
        part += frames[..., k * hop : (k + 1) * hop]
    return sums


SPELLINGS = {
    "masked fill": [masked_fill],
    "along": [lambda _, x, __, order: cp.take_along_axis(x, order, 1)],
    "bag": [bagged, bagged_atomically],
    "mean-bag": [bagged, bagged_atomically],
    "edges": [messages],
    "sum": [summed],
    "ordered sum": [],
    "max": [greatest],
    "last write": [last_written],
    "histogram": [counted, counted_atomically],
    "crops": [crops],
    "overlap-add": [shifted_sum],
}


def calls(job: Job, operands: tuple[Any, ...]) -> Iterator[Callable[[], ndarray]]:
    cp.get_default_memory_pool().free_all_blocks()
    x, *rest = (cp.from_dlpack(each) if torch.is_tensor(each) else each for each in operands)
    x = x.transpose(job.axes) if job.axes else x
    for way in SPELLINGS.get(job.idiom, [plain]):
        yield functools.partial(way, job, x.copy() if job.verb == "set" else x, *rest)
