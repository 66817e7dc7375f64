"""How much a call reads and how much memory it takes, in this process or a fresh one."""

import os
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import slicekit as sk


def bytes_read():
    """By system calls. What is read through a mapping does not count."""
    return int(Path("/proc/self/io").read_text().split()[1])


def kib(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def peak_kib(work):
    """The most that resident memory grows by, and the result."""
    sk.release_memory()
    Path("/proc/self/clear_refs").write_text("5")
    before = kib("VmRSS")
    result = work()
    return kib("VmHWM") - before, result


def peak_traced_bytes(work):
    """The most that Python and NumPy have allocated at once, and the result."""
    tracemalloc.start()
    try:
        result = work()
        return tracemalloc.get_traced_memory()[1], result
    finally:
        tracemalloc.stop()


def run_python(code, **environment):
    """In a fresh process, which can import the tests' helpers."""
    command = [sys.executable, "-c", f"import numpy as np, slicekit as sk\n{code}"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True)
