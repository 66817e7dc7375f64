"""NumPy's and PyTorch's own ways to do any drawn job."""

import dataclasses
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided

import slicekit as sk
from jobs import Job, Way
from libraries import eager_call, eager_way, items_of
from timing import Call


def unfolder(job: Job) -> Any:
    """Gives a view in which each window's axis is split into its start and its offset."""
    sizes = {a: item.size for a, item in enumerate(items_of(job)) if isinstance(item, sk.Window)}
    lengths = [job.shape[axis] for axis in job.axes or range(len(job.shape))]
    axes = [axis for axis in range(len(lengths)) for _ in range(1 + (axis in sizes))]
    shape = [
        m
        for a, n in enumerate(lengths)
        for m in ([n - sizes[a] + 1, sizes[a]] if a in sizes else [n])
    ]

    def unfolded(x: Any) -> Any:
        if isinstance(x, np.ndarray):
            return as_strided(x, shape, [x.strides[axis] for axis in axes])
        return x.as_strided(shape, [x.stride(axis) for axis in axes])

    return unfolded if sizes else lambda x: x


def adding_way(job: Job, library: Any) -> Way | None:
    """PyTorch sums over repeated targets only where the index starts with all its arrays."""
    is_array = [isinstance(item, np.ndarray) for item in items_of(job)]
    count = sum(is_array)

    def under_mask(x: Any, i: Any, v: Any) -> None:
        x[i] += v

    def put(x: Any, i: Any, v: Any) -> None:
        x[(*[slice(None)] * count, *i[count:])].index_put_(i[:count], v, accumulate=True)

    if job.group == "masks":
        return under_mask
    return np.add.at if library is np else put if all(is_array[:count]) else None


def way_for(job: Job, library: Any, unfolded: Any) -> Way | None:
    if job.group == "slices" or (job.group != "windows" and job.verb in ("set", "fill", "updated")):
        return eager_way(job, library)
    if job.verb == "get":
        # The job is a C-contiguous result. Where theirs is one already, asking costs little.
        contiguous = np.ascontiguousarray if library is np else torch.Tensor.contiguous
        if job.group == "windows":
            return lambda x, i, _: contiguous(unfolded(x)[i])
        return lambda x, i, _: contiguous(x[i])
    sums = job.verb == "add" or (job.verb == "embed" and job.group != "masks")
    write = adding_way(job, library) if sums else lambda x, i, v: x.__setitem__(i, v)
    copy = np.ndarray.copy if library is np else torch.clone
    zeros = (lambda x: np.zeros(x.shape, x.dtype)) if library is np else torch.zeros_like
    target_for = {"updated": copy, "embed": zeros}.get(job.verb)

    def way(x: Any, i: Any, v: Any) -> Any:
        target = target_for(x) if target_for else x
        write(unfolded(target), i, v)
        return target

    return write and way


def peer_calls(job: Job, x: Any, value: Any) -> tuple[dict[str, Call], Any]:
    """A call for each peer that can do the job, and NumPy's result."""
    split = [(i.starts, slice(None)) if isinstance(i, sk.Window) else (i,) for i in items_of(job)]
    unfolded, job = unfolder(job), dataclasses.replace(job, index=sum(split, ()))
    numpy, expected = eager_call(job, way_for(job, np, unfolded), np.array, x, value)
    has_negative_step = any((getattr(item, "step", 1) or 1) < 0 for item in items_of(job))
    if has_negative_step or (way := way_for(job, torch, unfolded)) is None:
        return {"NumPy": numpy}, expected
    return {"NumPy": numpy, "PyTorch": eager_call(job, way, torch.tensor, x, value)[0]}, expected
