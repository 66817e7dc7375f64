"""The verbs that take an array in a file."""

from typing import Any

from slicekit._fallbacks import outputs


def get(x: Any, index: object, *, out: Any = None, mode: Any = "raise", fill: Any = 0) -> Any:
    result = x._read(index, out, mode, fill)
    return outputs.get(x, index, out=out, mode=mode, fill=fill) if result is None else result


def explain(x: Any, index: object, *, mode: Any = "raise", **_: Any) -> str:
    return f"type:    {x.dtype}\n{x._slicekit_file().explain(index, mode)}"
