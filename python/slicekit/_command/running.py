"""Runs a script as Python would, under `slicekit.torch.accelerate()`."""

import atexit
import builtins
import importlib.machinery
import importlib.util
import os
import sys
import types
from collections.abc import Callable, Sequence
from pathlib import Path


def prepare(script: str, arguments: Sequence[str]) -> Callable[[], int]:
    """Raises what keeps the script from starting. The result runs it, and gives its status."""
    source = Path(script).read_bytes()
    if importlib.util.find_spec("torch") is None:
        raise RuntimeError("run speeds up PyTorch's operators, but PyTorch is not installed")
    from slicekit.torch import accelerate

    acceleration, process = accelerate(), os.getpid()

    # By then the script's threads have ended, and its own exit handlers have run.
    @atexit.register
    def report() -> None:
        if os.getpid() == process and sys.__stderr__:
            print(acceleration.report(), file=sys.__stderr__)

    return lambda: _run(script, source, arguments)


def _run(script: str, source: bytes, arguments: Sequence[str]) -> int:
    """`runpy` would take the module away again while threads and workers may still need it."""
    path = os.path.abspath(script)
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    loader = importlib.machinery.SourceFileLoader("__main__", path)
    vars(module).update(__file__=path, __loader__=loader, __builtins__=builtins, __cached__=None)
    module.__annotations__ = {}
    sys.argv = [script, *arguments]
    sys.path[: not getattr(sys.flags, "safe_path", False)] = [str(Path(script).resolve().parent)]
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0
