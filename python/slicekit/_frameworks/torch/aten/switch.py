"""Registers the kernels with PyTorch's dispatcher, and takes them away again."""

import functools
import threading
import warnings
from collections import Counter
from typing import Any

import torch

from slicekit import _core
from slicekit._frameworks.torch import frames
from slicekit._frameworks.torch.aten import tallies
from slicekit._frameworks.torch.aten.layouts import Context
from slicekit._frameworks.torch.aten.operators import OPERATORS, Operator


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
                self._check_new()
                self._register()
            self._requests.append(everywhere)
            self._follow_requests()

    def release(self, everywhere: bool) -> None:
        with self._lock:
            self._requests.remove(everywhere)
            self._follow_requests()

    def counts(self) -> dict[str, Counter[str]]:
        return {name: tallies.counts_of(kernel) for name, kernel in self.kernels.items()}

    def _follow_requests(self) -> None:
        for kernel in self.kernels.values():
            kernel.takes_everything = any(self._requests)
        if not self._requests:
            self._library = None  # PyTorch restores its own kernels as it goes.

    def _check_new(self) -> None:
        self.left = {}
        for operator in (o for o in OPERATORS if o.name not in self.kernels):
            try:
                self.kernels[operator.name] = _checked_kernel(operator)
            except Exception as error:
                reason = str(error).partition("\n")[0] or repr(error)
                self.left.setdefault(reason, []).append(operator.name)

    def _register(self) -> None:
        self._library = torch.library.Library("aten", "IMPL")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Warning only once for all operators")
            for name, kernel in self.kernels.items():
                self._library.impl(name, kernel, "CPU")
                # Another thread may be inside the kernel when the switch goes off.
                self._retired.append(torch.library.get_kernel(f"aten::{name}", "CPU"))


def _checked_kernel(operator: Operator) -> _core._AtenKernel:
    """Raises unless it agrees with PyTorch's own on the operator's sample."""
    keys = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
    boxed = torch.library.get_kernel(f"aten::{operator.name}", "CPU").call_boxed
    original = functools.partial(boxed, keys)

    def in_python(*arguments: Any) -> Any:
        with torch._C.DisableTorchFunction():
            return operator.in_python and operator.in_python(
                Context(original, kernel.takes_everything), *arguments
            )

    frames.hide_function(in_python)
    kernel = _core._AtenKernel(operator.name, original, in_python)
    kernel.takes_everything = True
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        theirs = original(*operator.arguments(), **operator.named)
        ours = kernel.attempt(*operator.arguments(), **operator.named)
        if isinstance(ours, str):
            raise RuntimeError(f"slicekit could not take its sample ({ours})")
        if (ours.dtype, ours.stride()) != (theirs.dtype, theirs.stride()) or not ours.equal(theirs):
            raise RuntimeError("its answer differs from slicekit's")
    return kernel


switch = Switch()
