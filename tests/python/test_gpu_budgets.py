"""Each job of the GPU benchmark, at a small scale, keeps to its launches, allocations and waits."""

import ctypes
import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import slicekit as sk
from gpu_counts import Counts, counts_of, needs_emulation
from reference import host

pytestmark = needs_emulation
bench = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "bench/gpu_jobs.py")))
JOBS = bench.jobs_by_name(scale=0.001)

# Launches, allocations and waits. Clearing memory is a launch, and the result an allocation.
BUDGETS = {
    "small-slice": (1, 1, 0),
    "few-rows": (1, 1, 1),
    "kv-cache-step": (2, 1, 1),
    "crop": (1, 1, 0),
    "crop-unaligned": (1, 1, 0),
    "flip-channels": (1, 1, 0),
    "reorder-channels": (2, 2, 0),
    "mirror": (1, 1, 0),
    "steps": (1, 1, 0),
    "channels-first": (1, 1, 0),
    "channels-last": (1, 1, 0),
    "transpose-uint8": (1, 1, 0),
    "transpose-float16": (1, 1, 0),
    "transpose-float32": (1, 1, 0),
    "write-channel": (1, 0, 0),
    "add-tile": (1, 0, 0),
    "cast": (1, 0, 0),
    "updated": (1, 1, 0),
    "pad": (1, 1, 0),
    "mask-dense": (3, 2, 1),
    "mask-sparse": (3, 2, 1),
    "mask-pixels": (3, 2, 1),
    "mask-rows": (3, 3, 1),
    "mask-fill": (2, 1, 0),
    "mask-write": (3, 1, 1),
    "rows": (1, 1, 0),
    "rows-checked": (1, 1, 1),
    "narrow-rows": (1, 1, 0),
    "columns": (1, 1, 0),
    "scalars-int64": (1, 1, 0),
    "scalars-int32": (1, 1, 0),
    "along": (1, 1, 0),
    "sum-float32": (2, 1, 0),
    "sum-float32-hub": (2, 1, 0),
    "sum-bfloat16": (5, 3, 0),
    "sum-bfloat16-hub": (5, 3, 0),
    "sum-deterministic": (4, 2, 0),
    "max-rows": (5, 3, 0),
    "last-write-wins": (4, 1, 0),
    "histogram": (2, 1, 0),
    "bag": (6, 5, 1),
    "mean-bag": (5, 4, 1),
    "edges": (6, 4, 1),
    "patches-clip": (1, 1, 0),
    "patches-drop": (1, 1, 0),
    "patches-wrap": (1, 1, 0),
    "patches-reflect": (1, 1, 0),
    "padded-crops": (1, 1, 0),
    "overlap-add": (2, 1, 0),
}


def generated(operand, rng):
    match operand:
        case bench.Random(shape, dtype, low, stop, hub):
            return np.where(rng.random(shape) < hub, low, rng.integers(low, stop, shape)).astype(
                dtype
            )
        case bench.Range((length,), step):
            return np.arange(length) * step
        case bench.Mask(shape, count):
            return rng.permutation(math.prod(shape)).reshape(shape) < count
    return operand


def on_gpu(operand):
    return sk.Tensor(operand).to("cuda") if isinstance(operand, np.ndarray) else operand


def transposed(tensor, axes):
    """A Tensor has no transpose, so this reorders the lengths and strides that it exports."""
    capsule = tensor.__dlpack__()
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    for pointer in (ctypes.c_void_p * 5).from_address(address)[3:]:
        numbers = (ctypes.c_int64 * len(axes)).from_address(pointer)
        numbers[:] = [numbers[axis] for axis in axes]
    methods = {"__dlpack__": lambda *_, **__: capsule, "__dlpack_device__": lambda _: (2, 0)}
    return sk.Tensor(type("Exported", (), methods)())


@pytest.mark.parametrize("name", JOBS)
def test_a_job_on_cuda_keeps_its_budget(name, rng):
    job, results = JOBS[name], []
    x, *rest = (generated(operand, rng) for operand in job.operands)
    operands = [transposed(on_gpu(x), job.axes) if job.axes else on_gpu(x), *map(on_gpu, rest)]
    counts = counts_of(lambda: results.append(job.run(*operands)))
    expected = job.run(x.transpose(job.axes) if job.axes else x, *rest)
    assert np.array_equal(host(results[0]), expected)
    budget = Counts(*BUDGETS[name])
    assert all(np.less_equal(counts, budget)), f"{counts} is over {budget}"


def test_a_default_gather_on_cuda_waits_once_and_its_gradient_never(rng):
    table, rows = sk.Tensor(on_gpu(rng.random((50, 8))), True), on_gpu(rng.integers(-50, 50, 300))
    results = []
    assert counts_of(lambda: results.append(sk.get(table, rows).sum())).waits == 1
    assert counts_of(results[0].backward).waits == 0


@pytest.mark.parametrize("size", [None, 3])
@pytest.mark.parametrize("width", [1, 8])
def test_the_gradient_of_an_assignment_on_cuda_never_waits(rng, size, width):
    starts = on_gpu(rng.integers(-50, 50, 300))
    index = starts if size is None else sk.window(starts, size)
    x, value = on_gpu(rng.random((50, 8))), sk.Tensor(on_gpu(rng.random(width)), True)
    total = sk.updated(x, index, value, mode="reflect").sum()
    assert counts_of(total.backward).waits == 0
