"""Makes a job's operands on the GPU, and checks and times one library on them."""

import contextlib
import functools
import math
import statistics
import time
import traceback
from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch

import gpu_torch
from gpu_jobs import Job, Mask, Random, Range, jobs_by_name

DEVICE = "cuda"
SECONDS_PER_ROUND = 0.005

Call = Callable[[], Any]
Clock = Callable[[Call, int], float]


def generated(operand: Any) -> Any:
    match operand:
        case Random(shape, dtype, low, stop, hub):
            numbers = torch.randint(low, stop, shape, dtype=getattr(torch, dtype), device=DEVICE)
            if hub:
                numbers.masked_fill_(torch.rand(shape, device=DEVICE) < hub, low)
            return numbers
        case Range((length,), step):
            return torch.arange(0, length * step, step, device=DEVICE)
        case Mask(shape, count):
            return (torch.randperm(math.prod(shape), device=DEVICE) < count).view(shape)
    return operand


def operands_of(job: Job) -> tuple[Any, ...]:
    torch.manual_seed(1)
    return tuple(map(generated, job.operands))


@functools.lru_cache(maxsize=1)
def prepared(name: str, scale: float) -> tuple[Job, tuple[Any, ...], torch.Tensor]:
    """A job, its operands and the result that eager PyTorch gives."""
    job = jobs_by_name(scale)[name]
    operands = operands_of(job)
    return job, operands, next(gpu_torch.calls(job, operands))()


def calls_of(library: str, job: Job, operands: tuple[Any, ...]) -> Iterable[Call]:
    """A call for each of the library's spellings of the job."""
    if library == "slicekit":
        return [gpu_torch.bound(job, job.run, *operands)]
    if library == "copy":
        source = generated(Random((job.traffic // 2,), "uint8"))
        return [functools.partial(torch.empty_like(source).copy_, source)]
    if library == "compile":
        return gpu_torch.calls(job, operands, compiling=True)
    return import_module(f"gpu_{library}").calls(job, operands)


def by_events(call: Call, count: int) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    call()  # The GPU is then busy while the host prepares the first call that is timed.
    start.record()
    for _ in range(count):
        call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1000 / count


def by_host_clock(call: Call, count: int) -> float:
    """JAX hides its stream, so no event can be recorded on it."""
    call().block_until_ready()
    start = time.perf_counter()
    for _ in range(count - 1):
        call()
    call().block_until_ready()
    return (time.perf_counter() - start) / count


def seconds_per_call(call: Call, clock: Clock) -> float:
    estimate = clock(call, 1)
    # The host's clock also sees one wait in each round, which a longer round makes small.
    budget = SECONDS_PER_ROUND * (4 if clock is by_host_clock else 1)
    count, rounds = math.ceil(budget / max(estimate, 1e-5)), 5 if estimate < 2 * budget else 1
    return statistics.median(clock(call, count) for _ in range(rounds))


def check(result: Any, expected: torch.Tensor) -> None:
    result = result if torch.is_tensor(result) else torch.from_dlpack(result)
    if result.dtype != expected.dtype or not torch.equal(result, expected):
        torch.testing.assert_close(result, expected, rtol=0, atol=0)  # It says where they differ.


def measure(name: str, scale: float, library: str) -> tuple[float | None, list[str]]:
    """The seconds of the library's best spelling, if it has one, and the errors of the others."""
    job, operands, expected = prepared(name, scale)
    clock = by_host_clock if library == "jax" else by_events
    times, errors = [], []
    try:
        for call in calls_of(library, job, operands):
            try:
                if library != "copy":
                    check(call(), expected)
                times.append(seconds_per_call(call, clock))
            except Exception:
                errors.append(traceback.format_exc(-2))
    except Exception:
        errors.append(traceback.format_exc(-2))
    torch.cuda.synchronize()  # It raises after a fault, which ends the use of this process.
    return min(times, default=None), errors


def fill_caches(name: str, scale: float, libraries: list[str]) -> None:
    """Runs each spelling once, so that its kernels are on disk when it is timed."""
    job = jobs_by_name(scale)[name]
    operands = operands_of(job)
    for library in libraries:
        with contextlib.suppress(Exception):  # It is reported when the job is timed.
            for call in calls_of(library, job, operands):
                call()
    del operands
    torch.cuda.empty_cache()


def run_once(job: Job) -> None:
    """One call of slicekit, which is all that a profiler sees if it waits to be started."""
    (call,) = calls_of("slicekit", job, operands_of(job))
    torch.cuda.synchronize()
    with torch.cuda.profiler.profile(), torch.cuda.nvtx.range(job.name):
        call()
        torch.cuda.synchronize()


def machine(peers: list[str]) -> str:
    names = [name for name in ("torch", "cupy", "jax") if name == "torch" or name in peers]
    versions = (f"{name} {import_module(name).__version__}" for name in names if find_spec(name))
    return f"{torch.cuda.get_device_name()}; {', '.join(versions)}"
