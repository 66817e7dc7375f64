"""Registers the kernels with PyTorch's dispatcher, and takes them away again."""

import functools
import threading
import warnings
from collections import Counter
from time import perf_counter
from typing import Any

import torch

from slicekit._frameworks.torch import frames
from slicekit._frameworks.torch.aten.operators import OPERATORS, Operator
from slicekit._frameworks.torch.aten.reads import Kernel
from slicekit._frameworks.torch.aten.tallies import Tally, notes_on
from slicekit._frameworks.torch.aten.tensors import INVALID, NO_GAIN, Declined, require

# What bad arguments raise, in the engine or on the way there.
_REFUSALS = (LookupError, ValueError, TypeError, ArithmeticError, RuntimeError, MemoryError)


class Switch:
    """The process has one. It is on while anyone asks for that."""

    def __init__(self) -> None:
        self.threshold = 0
        self.tallies = {operator.name: Tally() for operator in OPERATORS}
        self.left: dict[str, list[str]] = {}
        """The operators that failed their check, by reason."""
        self._thresholds: list[int] = []
        self._library: Any = None
        self._lock = threading.Lock()
        self._retired: list[Any] = []

    def acquire(self, threshold: int) -> None:
        with self._lock:
            if not self._thresholds:
                self._register()
            self._thresholds.append(threshold)
            self.threshold = min(self._thresholds)
        for note in notes_on(self.left):
            warnings.warn(note, RuntimeWarning, stacklevel=3)

    def release(self, threshold: int) -> None:
        with self._lock:
            self._thresholds.remove(threshold)
            self.threshold = min(self._thresholds, default=0)
            if not self._thresholds:
                self._library = None  # PyTorch restores its own kernels as it goes.

    def counts(self) -> dict[str, Counter[str]]:
        return {name: tally.counts() for name, tally in self.tallies.items()}

    def _register(self) -> None:
        """All are checked before any is registered, so that PyTorch's own kernels are compared."""
        self.left, kernels = {}, {}
        for operator in OPERATORS:
            try:
                kernels[operator.name] = self._kernel_for(operator, _checked_original(operator))
            except Exception as error:
                reason = str(error).partition("\n")[0] or repr(error)
                self.left.setdefault(reason, []).append(operator.name)
        self._library = torch.library.Library("aten", "IMPL")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Warning only once for all operators")
            for name, kernel in kernels.items():
                self._library.impl(name, kernel, "CPU")
                # Another thread may be inside the kernel when the switch goes off.
                self._retired.append(torch.library.get_kernel(f"aten::{name}", "CPU"))

    def _kernel_for(self, operator: Operator, original: Kernel) -> Kernel:
        size, tally = operator.size, self.tallies[operator.name]

        def kernel(*arguments: Any, **named: Any) -> Any:
            start = perf_counter()
            try:
                is_small = size(*arguments) < self.threshold
            except _REFUSALS:
                is_small = False
            if is_small:
                result = original(*arguments, **named)
                tally.small += 1
            else:
                result = self._run(operator, original, arguments, named)
            tally.seconds += perf_counter() - start
            return result

        frames.hide_function(kernel)
        return kernel

    def _run(self, operator: Operator, original: Kernel, arguments: Any, named: Any) -> Any:
        """Whatever the engine refuses goes to PyTorch, which then raises its own error."""
        tally = self.tallies[operator.name]
        try:
            with torch._C.DisableTorchFunction():
                require(self.threshold == 0 or operator.is_faster(*arguments, **named), NO_GAIN)
                result = operator.kernel(original, *arguments, **named)
        except Declined as reason:
            tally.reasons[str(reason)] += 1
        except _REFUSALS:
            tally.reasons[INVALID] += 1
        else:
            tally.taken += 1
            return result
        return original(*arguments, **named)


def _checked_original(operator: Operator) -> Kernel:
    """PyTorch's kernel, once it has agreed with slicekit's on the operator's sample."""
    keys = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
    kernel = torch.library.get_kernel(f"aten::{operator.name}", "CPU")
    original = functools.partial(kernel.call_boxed, keys)
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        theirs = original(*operator.sample(), **operator.named)
        ours = operator.kernel(original, *operator.sample(), **operator.named)
        if (ours.dtype, ours.stride()) != (theirs.dtype, theirs.stride()) or not ours.equal(theirs):
            raise RuntimeError("its answer differs from slicekit's")
    return original


switch = Switch()
