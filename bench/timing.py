"""Times several ways of doing one job, side by side."""

import ctypes
import functools
import statistics
import time
from collections.abc import Callable, Mapping

import numpy as np

import slicekit as sk

Call = Callable[[], object]

# slicekit reuses freed memory. With these two settings of glibc's malloc, so do the peers.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
ctypes.CDLL(None).mallopt(_M_MMAP_MAX, 0)
ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, -1)


def seconds_per_call(call: Call, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def race(ways: Mapping[str, Call], rounds: int = 7, pause: float = 0.015) -> dict[str, float]:
    """The median time of each way. They take turns, so that a busy moment hurts all alike."""
    calls = {}
    for name, call in ways.items():
        is_long = seconds_per_call(call, 1) > 0.05
        calls[name] = 1 if is_long else int(0.008 / seconds_per_call(call, 2)) + 1
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, call in ways.items():
            time.sleep(pause)  # Lets the last library's idle threads stop spinning.
            warm_up = seconds_per_call(call, 1)  # A call that is long enough needs none.
            times[name].append(warm_up if warm_up > 0.05 else seconds_per_call(call, calls[name]))
    return _best_medians(times)


def _best_medians(times: Mapping[str, list[float]]) -> dict[str, float]:
    """Names that differ only after a "#" are spellings of one library, and the fastest counts."""
    best: dict[str, float] = {}
    for name, samples in times.items():
        library = name.partition("#")[0]
        best[library] = min(best.get(library, float("inf")), statistics.median(samples))
    return best


def race_cold(ways: Mapping[str, Call]) -> dict[str, float]:
    """Single calls, each with its data and its code out of the caches and no memory to reuse."""
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(3):
        for name, call in ways.items():
            sk.release_memory()
            ctypes.CDLL(None).malloc_trim(0)  # The peers' freed memory goes back too.
            _larger_than_caches().sum()
            times[name].append(seconds_per_call(call, 1))
    return {name: statistics.median(samples) for name, samples in times.items()}


@functools.cache
def _larger_than_caches() -> np.ndarray:
    return np.ones(128 << 17)


def in_units(seconds: float) -> str:
    for unit, scale in (("ms", 1e3), ("µs", 1e6)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.{1 if seconds * scale < 100 else 0}f} {unit}"
    return f"{seconds * 1e9:.0f} ns"
