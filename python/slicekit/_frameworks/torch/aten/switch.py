"""Registers the kernels with PyTorch's dispatcher, and takes them away again."""

import functools
import sys
import threading
import traceback
import warnings
from typing import Any

import torch

from slicekit import _core
from slicekit._frameworks.torch import frames
from slicekit._frameworks.torch.aten.layouts import Context
from slicekit._frameworks.torch.aten.operators import OPERATORS, Operator
from slicekit._frameworks.torch.aten.tallies import Tally


class Switch:
    """The process has one. It is on while anyone asks for that."""

    def __init__(self) -> None:
        self.kernels: dict[str, _core._AtenKernel] = {}
        self.left: dict[str, list[str]] = {}
        """The operators that failed their check, by reason."""
        self._requests: list[bool] = []
        self._library: Any = None
        self._lock = threading.Lock()
        self._retired: list[Any] = []

    def acquire(self, everywhere: bool) -> None:
        with self._lock:
            if not self._requests:
                self._check()
                self._register()
            self._requests.append(everywhere)
            self._follow_requests()

    def release(self, everywhere: bool) -> None:
        with self._lock:
            self._requests.remove(everywhere)
            self._follow_requests()

    def tallies(self) -> dict[str, Tally]:
        return {name: Tally.of(kernel) for name, kernel in self.kernels.items()}

    def _follow_requests(self) -> None:
        for kernel in self.kernels.values():
            kernel.takes_everything = any(self._requests)
        if not self._requests:
            self._library = None  # PyTorch restores its own kernels as it goes.

    def _check(self) -> None:
        self.kernels, self.left = {}, {}
        for operator in OPERATORS:
            try:
                self.kernels[operator.name] = _checked_kernel(operator)
            except Exception as error:
                reason = str(error).partition("\n")[0] or repr(error)
                self.left.setdefault(reason, []).append(operator.name)

    def _register(self) -> None:
        self._library, self._retired = torch.library.Library("aten", "IMPL"), []
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Warning only once for all operators")
            for name, kernel in self.kernels.items():
                self._library.impl(name, kernel, "CPU")
                # Another thread may be inside the kernel when the switch goes off.
                self._retired.append(torch.library.get_kernel(f"aten::{name}", "CPU"))


def _checked_kernel(operator: Operator) -> _core._AtenKernel:
    """Raises unless it agrees with PyTorch's own on the operator's sample."""
    if f"aten/{operator.name}/CPU" in torch.library._impls:
        raise RuntimeError("another library has replaced it")
    keys = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
    boxed = torch.library.get_kernel(f"aten::{operator.name}", "CPU").call_boxed
    original = functools.partial(boxed, keys)
    in_python = functools.partial(_run_in_python, operator, original)
    kernel = _core._AtenKernel(operator.name, original, in_python)
    kernel.takes_everything = True
    with (
        torch._C.DisableTorchFunction(),
        torch._C._DisableTorchDispatch(),
        torch._C._DisableFuncTorch(),
    ):
        theirs = original(*operator.arguments(), **operator.named)
        ours = kernel.attempt(*operator.arguments(), **operator.named)
        if isinstance(ours, str):
            raise RuntimeError(f"slicekit could not take its sample ({ours})")
        if (ours.dtype, ours.stride()) != (theirs.dtype, theirs.stride()) or not ours.equal(theirs):
            raise RuntimeError("its answer differs from slicekit's")
    return kernel


def _run_in_python(
    operator: Operator, original: Any, takes_everything: bool, *arguments: Any
) -> Any:
    assert operator.in_python is not None
    try:
        with torch._C.DisableTorchFunction():
            return operator.in_python(Context(original, takes_everything), *arguments)
    except (IndexError, ValueError, TypeError, RuntimeError) as error:
        # One that comes from the program's own code is from its handler for a signal.
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith("slicekit."):
            raise
        return _core._invalid


frames.hide(sys.modules[__name__])
switch = Switch()
