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


def counts_of(call):
    before, after = np.zeros((2, len(Counts._fields)), np.int64)
    read_counts(before.ctypes)
    call()
    read_counts(after.ctypes)
    return Counts(*(after - before).tolist())
