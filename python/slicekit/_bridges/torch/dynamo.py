"""What Dynamo traces in place of the verbs.

Each call becomes one node of its graph. The compiler's next stage runs that node on stand-in
tensors, and so sees the operators that the bridge chooses.
"""

from typing import Any

import numpy as np
import torch

from slicekit import _core
from slicekit._index import Window


def get(x: Any, index: Any, **options: Any) -> Any:
    return _like(x, _node("get", _encoded((x, _checked(index, options))), _encoded(options)))


def set(x: Any, index: Any, value: Any, **options: Any) -> None:
    _node("set", _encoded((x, _checked(index, options), value)), options)


def updated(x: Any, index: Any, value: Any, **options: Any) -> Any:
    return _like(x, _node("updated", _encoded((x, _checked(index, options), value)), options))


def embed(value: Any, shape: Any, index: Any, **options: Any) -> Any:
    return _like(value, _node("embed", _encoded((value, shape, _checked(index, options))), options))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _node(verb: str, arguments: Any, options: Any) -> Any:
    return getattr(_core, verb)(*_decoded(arguments), **options)


def _checked(index: Any, options: dict[str, Any]) -> Any:
    for item in index if isinstance(index, tuple) else (index,):
        is_scalar = isinstance(item, np.ndarray) and item.ndim == 0
        if is_scalar and options.get("mode", "raise") != "raise":
            raise TypeError(
                "torch.compile cannot tell a NumPy integer, which ignores mode, from an array "
                "with no axes, which follows it; pass an int or a tensor"
            )
    return index


def _encoded(part: Any) -> Any:
    """A graph's node takes slices and dictionaries, but no windows, ranges or NumPy arrays."""
    if isinstance(part, Window):
        return {"starts": _encoded(part.starts), "size": part.size}
    if isinstance(part, dict):
        return {name: _encoded(element) for name, element in part.items()}
    if isinstance(part, tuple):
        return tuple([_encoded(element) for element in part])
    if isinstance(part, range):
        return list(part)
    return torch.as_tensor(part) if isinstance(part, np.ndarray) else part


def _decoded(part: Any) -> Any:
    if isinstance(part, dict):
        return Window(**part)
    return tuple(map(_decoded, part)) if isinstance(part, tuple) else part


def _like(array: Any, result: Any) -> Any:
    return result.numpy() if isinstance(array, np.ndarray) else result
