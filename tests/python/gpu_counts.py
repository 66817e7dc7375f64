"""Counts what a call asks of the emulated GPU."""

import ctypes
from typing import NamedTuple

import numpy as np
import pytest

import slicekit as sk

read_counts = getattr(ctypes.CDLL(sk._core.__file__), "slicekit_emulator_counts", None)
needs_emulation = pytest.mark.skipif(not read_counts, reason="needs the emulated GPU")


class Counts(NamedTuple):
    launches: int
    allocations: int
    waits: int


def growth_during(call):
    """Of the emulator's counts, which end with the bytes allocated."""
    before, after = np.zeros((2, len(Counts._fields) + 1), np.int64)
    read_counts(before.ctypes)
    call()
    read_counts(after.ctypes)
    return (after - before).tolist()


def counts_of(call):
    return Counts(*growth_during(call)[:-1])


def bytes_allocated_by(call):
    return growth_during(call)[-1]
