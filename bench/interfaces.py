"""A drawn job through each of slicekit's interfaces. None is for a job that one cannot spell."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import slicekit as sk
from jobs import Job
from libraries import eager_call, items_of, slicekit_way
from mallocs import MALLOCS
from slicekit._frameworks.shared.encoding import encode_index
from timing import Call

Run = tuple[Call, Any] | None


def on(convert: Callable[[Any], Any]) -> Callable[[Job, Any, Any], Run]:
    return lambda job, x, value: eager_call(job, slicekit_way(job), convert, x, value)


def on_tensors(job: Job, x: Any, value: Any) -> Run:
    way, index = slicekit_way(job), items_of(job)
    x = sk.Tensor(x.copy().transpose(job.axes) if job.axes else x.copy())
    value = sk.Tensor(value) if isinstance(value, np.ndarray) else value
    result = way(x, index, value)
    return lambda: way(x, index, value), np.array(x if job.is_in_place else result)


def as_program(job: Job, x: Any, value: Any) -> Run:
    way, index, value = slicekit_way(job), items_of(job), np.asarray(value, x.dtype)
    specs = [sk.Spec(a.shape, a.dtype) for a in (x.transpose(job.axes) if job.axes else x, value)]
    program = sk.trace(lambda x, value: way(x, index, value), *specs)
    return eager_call(job, lambda x, _, value: program(x, value), np.array, x, value)


def by_conventions(job: Job, x: Any, value: Any) -> Run:
    if job.verb != "get" or job.group == "windows":
        return None
    if job.group != "slices":
        return eager_call(job, lambda x, i, _: sk.paddle.getitem(x, i), np.array, x, value)
    steps = [item.step for item in job.index]
    starts = [-1 if item.step < 0 else item.start or 0 for item in job.index]
    ends = [2**62 * (1 if step > 0 else -1) for step in steps]
    return eager_call(
        job, lambda x, *_: sk.tf.strided_slice(x, starts, ends, steps), np.array, x, 0
    )


IN_PYTHON = {
    "NumPy": on(np.array),
    "PyTorch": on(torch.tensor),
    "Tensor": on_tensors,
    "programs": as_program,
    "conventions": by_conventions,
}


def in_cpp(program: Path, folder: Path, job: Job, x: Any, value: Any) -> tuple[float, Any]:
    """The seconds that a call takes there, and its result."""
    place = encode_index(job.index, np.asarray)
    axes = job.axes or range(x.ndim)
    arrays = [x.transpose(axes), np.asarray(value, x.dtype), *place.arrays]
    lines = [job.verb, sk.format_index(place.described().index)]
    for number, array in enumerate(arrays):
        (x if number == 0 else array).tofile(folder / str(number))
        numbers = (array.ndim, *array.shape, *array.strides)
        lines.append(f"{array.dtype} {' '.join(map(str, numbers))}")
    seconds = subprocess.check_output(
        [program], input="\n".join(lines), text=True, cwd=folder, env=os.environ | MALLOCS["tuned"]
    )
    return float(seconds), np.fromfile(folder / "result", x.dtype)


def by_command(folder: Path, job: Job, x: Any) -> tuple[dict[str, Call], Any] | None:
    """Beside a script that maps the file. Both write their result durably."""
    sizes = [np.size(getattr(item, "starts", item)) for item in job.index]
    if job.verb != "get" or job.axes or job.group == "windows" or sum(sizes) > 10_000:
        return None
    np.save(folder / "x.npy", x)
    text = sk.format_index(job.index)
    script = (
        f"import os, numpy as np; part = np.load('x.npy', 'r')[{text}]; file = open('z.npy', 'wb');"
        "np.save(file, np.ascontiguousarray(part)); file.flush(); os.fsync(file.fileno())"
    )
    commands = {
        "slicekit": [sys.executable, "-m", "slicekit", "get", "x.npy", text, "-oy.npy", "--force"],
        "NumPy": [sys.executable, "-c", script],
    }
    calls = {n: lambda c=c: subprocess.check_call(c, cwd=folder) for n, c in commands.items()}
    calls["slicekit"]()
    return calls, np.load(folder / "y.npy")
