"""Keeps Dynamo out of the Python that the engine's binding calls.

After a graph break at a verb, Dynamo would compile every frame that the verb enters. It would run
NumPy's functions there as PyTorch's, and take a NumPy integer for an array, which follows `mode`.
"""

import inspect
from types import ModuleType

from torch._C._dynamo.eval_frame import _FrameAction, _FrameExecStrategy, set_code_exec_strategy

import slicekit._frameworks.conventions as conventions
from slicekit._fallbacks import (
    dlpack,
    files,
    ndarrays,
    objects,
    outputs,
    parts,
    records,
    reductions,
    scales,
    sides,
    tensors,
)


def hide(*modules: ModuleType) -> None:
    """As `torch.compiler.disable` does, which would import the compiler and slow every call.

    Dynamo can still trace these functions as a part of their callers.
    """
    with_callees = _FrameExecStrategy(_FrameAction.SKIP, _FrameAction.SKIP)
    for module in modules:
        for function in map(inspect.unwrap, vars(module).values()):
            if inspect.isfunction(function) and function.__module__ == module.__name__:
                set_code_exec_strategy(function.__code__, with_callees)


hide(conventions, dlpack, files, ndarrays, objects, outputs, parts, records, reductions)
hide(scales, sides, tensors)
