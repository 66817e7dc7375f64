"""Spares the command the work that Python and NumPy do for the sake of long programs.

The package is imported before any of the command's code runs, and NumPy with it. So this module is
the package's first import, and has to find out by itself whether the process is the command.
"""

import atexit
import gc
import os
import sys


def _is_command_on_a_file() -> bool:
    """`slicekit run` is not, because its script must find everything as Python leaves it."""
    arguments: list[str] = getattr(sys, "argv", [])
    if arguments[1:2] not in (["info"], ["get"], ["explain"]):
        return False
    if arguments[0] != "-m":
        return os.path.basename(arguments[0]) == "slicekit"
    # While Python looks for the module, only its own arguments have the module's name.
    return sys.orig_argv[-len(arguments) :][:1] in (["slicekit"], ["-mslicekit"])


if _is_command_on_a_file():
    # OpenBLAS would start a thread for each core, which spins while it waits for work.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Imports make many objects and no garbage, and garbage at the exit needs no collecting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
