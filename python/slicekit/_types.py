"""Names for what the frameworks' functions take, and the objects that do their work."""

import sys
from typing import Any, TypeAlias

from slicekit import _core

Array: TypeAlias = Any
"""Anything that `slicekit.get` takes. A result belongs to the library of the first argument."""

Integers: TypeAlias = Any
"""An integer, a 1-D integer array, or a list of integers and arrays with one element."""

engine: Any = _core._conventions


def _call(convention: Any, *arguments: Any) -> Any:
    """What a tracer finds as `__call__`. An ordinary call goes straight to C++."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.compiler.is_dynamo_compiling():
        return convention(*arguments)
    from slicekit._frameworks.torch import dynamo

    return dynamo.convention(convention.name, arguments)


engine.trace_calls_as(_call)
