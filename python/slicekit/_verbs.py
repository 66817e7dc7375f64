"""`get`, `set`, `updated` and `embed`, as objects that Dynamo can trace."""

import functools
import sys
from typing import Any, TypeVar, cast

from slicekit import _core

Builtin = TypeVar("Builtin")


def _call(verb: Any, *arguments: Any, **options: Any) -> Any:
    """What a tracer finds as `__call__`. An ordinary call goes straight to C++."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.compiler.is_dynamo_compiling():
        return verb.__wrapped__(*arguments, **options)
    from slicekit._frameworks.torch import dynamo

    return getattr(dynamo, verb.__name__)(*arguments, **options)


_objects = _core._verb_objects(
    {
        "__call__": _call,
        "__reduce__": lambda verb: verb.__name__,
        "__repr__": lambda verb: f"<function slicekit.{verb.__name__}>",
    }
)


def _traceable(builtin: Builtin) -> Builtin:
    function: Any = builtin
    verb = functools.update_wrapper(_objects[function.__name__], function)
    verb.__module__ = "slicekit"
    return cast(Builtin, verb)


get = _traceable(_core.get)
set = _traceable(_core.set)
updated = _traceable(_core.updated)
embed = _traceable(_core.embed)
