"""What Dynamo traces in place of the verbs.

Each call becomes one node of its graph. The compiler's next stage runs that node on stand-in
tensors, and so sees slicekit's operators.
"""

from typing import Any

import numpy as np
import torch

from slicekit import _core
from slicekit._frameworks.shared.arguments import items_in
from slicekit._frameworks.shared.values import check_takes_plain_values, takes_fill
from slicekit._frameworks.torch import frames  # noqa: F401 (It prepares for a graph break.)
from slicekit._frameworks.torch.conversions import (
    NumpyScalar,
    as_encoded,
    as_scale,
    as_tensor,
    as_value,
    is_traced,
)
from slicekit._index import Along, Outer, Segments, Window
from slicekit._parts import Part

_ITEMS = {"starts": Window, "offsets": Segments, "indices": Along, "items": Outer}
"""In a graph, each is a dictionary of its fields, and is known by the name of its first."""


def get(x: Any, index: Any, *, fill: Any = 0, **options: Any) -> Any:
    check_takes_plain_values(options.get("out"))
    fill = _encoded_value(fill) if takes_fill(x, index, options.get("mode"), fill) else 0
    arguments = _encoded((x, _checked(index, options)))
    return _like(x, _node("get", arguments, fill, _encoded(options)))


def set(x: Any, index: Any, value: Any, **options: Any) -> None:
    check_takes_plain_values(x)
    _node("set", _encoded((x, _checked(index, options))), _encoded_value(value), options)


def updated(x: Any, index: Any, value: Any, **options: Any) -> Any:
    check_takes_plain_values(x)
    arguments = _encoded((x, _checked(index, options)))
    return _like(x, _node("updated", arguments, _encoded_value(value), options))


def embed(value: Any, shape: Any, index: Any, **options: Any) -> Any:
    arguments = _encoded((value, shape, _checked(index, options)))
    return _like(
        value.x if isinstance(value, Part) else value, _node("embed", arguments, None, options)
    )


def convention(name: str, arguments: tuple[Any, ...]) -> Any:
    return _like(arguments[0], _convention_node(name, _encoded(arguments)))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _convention_node(name: str, arguments: Any) -> Any:
    return getattr(_core._conventions, name)(*_decoded(arguments))


def shape_of(part: Part) -> tuple[Any, ...]:
    """The compiler drops the read, because nothing uses its elements."""
    return tuple(get(part.x, part.index, mode=part.mode).shape)


def dtype_of(part: Part) -> Any:
    return _like(part.x, _empty_like(_encoded(part))).dtype


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _empty_like(part: Any) -> Any:
    return torch.empty(0, dtype=_decoded(part).dtype)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _node(verb: str, arguments: Any, value: Any, options: Any) -> Any:
    arguments, value = _decoded(arguments), _decoded_value(value)
    if verb == "embed":
        return _core.embed(*arguments, **options)
    # Some backends run this on real tensors, for which a verb would not come to the bridge.
    x, index = arguments
    if verb == "get":
        fill = as_value(value, x) if is_traced(value) else value
        return _core.get(x, index, fill=fill, **options)
    if is_traced(value):
        encoded = as_encoded(index, mode=options.get("mode", "raise"))
        value = as_value(value, x, options.get("reduce"), encoded)
    return getattr(_core, verb)(x, index, value, **options)


def _checked(index: Any, options: dict[str, Any]) -> Any:
    for item in items_in(index):
        is_scalar = isinstance(item, np.ndarray) and item.ndim == 0
        if is_scalar and options.get("mode", "raise") != "raise":
            raise TypeError(
                "torch.compile cannot tell a NumPy integer, which ignores mode, from an array "
                "with no axes, which follows it; pass an int or a tensor"
            )
    return index


def _encoded(part: Any) -> Any:
    """A graph's node takes slices and dictionaries, but none of slicekit's classes, and no ranges
    or NumPy arrays."""
    if isinstance(part, Window):
        arrays = _encoded({"starts": part.starts, "step": part.step, "lengths": part.lengths})
        return {**arrays, "size": part.size}
    if isinstance(part, Along):
        return {"indices": _encoded(part.indices), "axis": part.axis, "crop": part.crop}
    if isinstance(part, Outer):
        return {"items": _encoded(part.items)}
    if isinstance(part, Segments):
        return {"offsets": _encoded(part.offsets), "total": part.total}
    if isinstance(part, Part):
        index, fill = _checked(part.index, {"mode": part.mode}), part.fill
        fields = _encoded({"x": part.x, "index": index, "mode": part.mode})
        fill = _encoded_value(fill) if takes_fill(part.x, index, part.mode, fill) else 0
        return {"part": fields, "scale": _encoded_value(part.scale), "fill": fill}
    if isinstance(part, dict):
        return {name: _encoded(element) for name, element in part.items()}
    if isinstance(part, tuple):
        return tuple([_encoded(element) for element in part])
    if isinstance(part, range):
        return list(part)
    return torch.as_tensor(part) if isinstance(part, np.ndarray) else part


def _decoded(part: Any) -> Any:
    if isinstance(part, dict) and "part" in part:
        return _decoded_part(
            part["part"], _decoded_value(part["scale"]), _decoded_value(part["fill"])
        )
    if isinstance(part, dict):
        (kind,) = (kind for field, kind in _ITEMS.items() if field in part)
        return kind(**{field: _decoded(element) for field, element in part.items()})
    if isinstance(part, list):  # A graph holds lists of a class of its own.
        return list(map(_decoded, part))
    return tuple(map(_decoded, part)) if isinstance(part, tuple) else part


def _decoded_part(fields: Any, scale: Any, fill: Any) -> Part:
    x = _decoded(fields["x"])
    scale = as_scale(scale, as_tensor(x)) if is_traced(scale) else scale
    fill = as_value(fill, as_tensor(x)) if is_traced(fill) else fill
    return Part(x, _decoded(fields["index"]), scale=scale, mode=fields["mode"], fill=fill)


def _encoded_value(value: Any) -> Any:
    """Dynamo shows a NumPy scalar as an array with no axes, but it is not converted as one."""
    if isinstance(value, list | tuple):
        return [_encoded_value(element) for element in value]
    is_scalar = isinstance(value, np.ndarray) and value.ndim == 0
    return {"tensor": torch.as_tensor(value)} if is_scalar else _encoded(value)


def _decoded_value(value: Any) -> Any:
    if isinstance(value, list):
        return [_decoded_value(element) for element in value]
    if not isinstance(value, dict):
        return value
    return _decoded(value) if "part" in value else NumpyScalar(**value)


def _like(array: Any, result: Any) -> Any:
    return result.numpy() if isinstance(array, np.ndarray) else result
