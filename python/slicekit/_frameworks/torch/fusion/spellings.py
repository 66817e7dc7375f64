"""The ways in which programs spell a gather, a product and a scatter, as Dynamo's nodes."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

_PARAMETERS = {
    "index_select": "input dim index",
    "gather": "input dim index",
    "getitem": "input index",
    "embedding": "input weight padding_idx max_norm norm_type scale_grad_by_freq sparse",
    "mul": "input other",
    "multiply": "input other",
    "index_add": "input dim index source",
    "index_reduce": "input dim index source reduce include_self",
    "index_put": "input indices values accumulate",
    "scatter_add": "input dim index src",
    "scatter_reduce": "input dim index src reduce include_self",
}
_REDUCTIONS = {"sum": "add", "mean": "mean", "amax": "max", "amin": "min"}
_FUSED_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_NUMBERS = (int, float, torch.SymInt, torch.SymFloat)
_CASTS = ("to", "type", "type_as", "float", "double", "half", "bfloat16", "contiguous")
_FUNCTIONS = {
    **{getattr(torch, name): name for name in _PARAMETERS if name not in ("getitem", "embedding")},
    operator.getitem: "getitem",
    operator.mul: "mul",
    operator.imul: "mul_",
    torch.index_put_: "index_put_",
    torch.nn.functional.embedding: "embedding",
}


class Lookup(NamedTuple):
    """The rows of a tensor along `axis`."""

    tensor: Node
    axis: int
    index: Node
    """It has one axis, or else the tensor's rank and the same values along all but `axis`."""
    counts_from_end: bool


class Scatter(NamedTuple):
    target: Lookup
    value: Node
    reduce: str
    include_self: bool
    is_in_place: bool


def example(node: Any) -> Any:
    """What Dynamo knows of a node's result. A tensor has no values."""
    return node.meta.get("example_value") if isinstance(node, Node) else node


def is_plain(node: Any) -> bool:
    """True for a dense tensor on the CPU."""
    value = example(node)
    is_tensor = type(value) is torch._subclasses.FakeTensor
    return is_tensor and value.device.type == "cpu" and value.layout is torch.strided


def are_equal(first: Sequence[Any], second: Sequence[Any]) -> bool:
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(statically_known_true(a == b) for a, b in pairs)


def _name_of(node: Node) -> Any:
    return node.target if node.op == "call_method" else _FUNCTIONS.get(node.target, "")


def is_in_place(node: Node) -> bool:
    return bool(_name_of(node).endswith("_"))


def before_idle_casts(node: Node) -> list[Node]:
    """The node, after those from which it comes by casts that return their own operand."""
    is_idle = (
        node.op == "call_method"
        and node.target in _CASTS
        and example(node) is example(node.args[0])
    )
    return [*before_idle_casts(node.args[0]), node] if is_idle else [node]


def _call_of(node: Any) -> tuple[str, dict[str, Any]]:
    """Its name, without the mark of a write in place, and its arguments by name."""
    if not isinstance(node, Node) or not is_plain(node):
        return "", {}
    name = _name_of(node)
    names = _PARAMETERS.get(name.removesuffix("_"), "").split()
    if not names or len(node.args) > len(names) or not set(node.kwargs) <= set(names):
        return "", {}
    return name.removesuffix("_"), dict(zip(names, node.args, strict=False)) | node.kwargs


def gather_of(node: Any) -> Lookup | None:
    name, given = _call_of(node)
    if name in ("index_select", "gather"):
        found = _lookup(given["input"], given["dim"], given["index"], is_along=name == "gather")
    elif name == "getitem":
        items = given["index"] if isinstance(given["index"], tuple) else (given["index"],)
        found = _subscripted(given["input"], items)
    elif name == "embedding" and _is_plain_embedding(given):
        found = _lookup(given["weight"], 0, given["input"])
    else:
        return None
    return found if found and _has_whole_rows(found, node) else None


def _is_plain_embedding(given: dict[str, Any]) -> bool:
    is_changed = given.get("padding_idx") is not None or given.get("max_norm") is not None
    return not (is_changed or given.get("scale_grad_by_freq") or given.get("sparse"))


def factors_of(node: Any) -> list[tuple[Any, Any]]:
    """For a product, each factor that has its shape and type, with the other one."""
    name, given = _call_of(node)
    if name not in ("mul", "multiply"):
        return []

    def suits(rows: Any, scale: Any) -> bool:
        is_number = type(example(scale)) in _NUMBERS
        types = {example(n).dtype for n in (node, rows, scale) if is_plain(n)}
        is_alike = is_plain(rows) and are_equal(example(rows).shape, example(node).shape)
        return is_alike and len(types) == 1 and (is_number or is_plain(scale))

    pairs = [(given["input"], given["other"]), (given["other"], given["input"])]
    return [pair for pair in pairs[: 1 if is_in_place(node) else 2] if suits(*pair)]


def scatter_of(node: Node) -> Scatter | None:
    name, given = _call_of(node)
    if name == "index_put" and given.get("accumulate") is True:
        target, value = _subscripted(given["input"], given["indices"]), given["values"]
    elif name in ("index_add", "index_reduce"):
        target, value = _lookup(given["input"], given["dim"], given["index"]), given["source"]
    elif name in ("scatter_add", "scatter_reduce"):
        target = _lookup(given["input"], given["dim"], given["index"], is_along=True)
        value = given["src"]
    else:
        return None
    reduce = _REDUCTIONS.get(given.get("reduce", "sum"))
    if not (target and reduce and is_plain(value) and _has_whole_rows(target, value)):
        return None
    return Scatter(target, value, reduce, given.get("include_self", True), is_in_place(node))


def _subscripted(tensor: Any, items: Sequence[Any]) -> Lookup | None:
    """For `x[index]`, `x[:, index]`, `x[..., index, :]` and so on."""
    places = [i for i, item in enumerate(items) if isinstance(item, Node)]
    others = [item for item in items if not isinstance(item, Node)]
    if len(places) != 1 or not all(item is ... or item == slice(None) for item in others):
        return None
    (place,) = places
    dim = place - len(items) if any(item is ... for item in items[:place]) else place
    found = _lookup(tensor, dim, items[place])
    return found and found._replace(counts_from_end=True)


def _lookup(tensor: Any, dim: Any, index: Any, is_along: bool = False) -> Lookup | None:
    if not (is_plain(tensor) and is_plain(index) and type(dim) is int and example(tensor).ndim):
        return None
    axis, positions = dim % example(tensor).ndim, example(index)
    if positions.dtype not in (torch.int64, torch.int32):
        return None
    is_one_lookup = _is_expanded(index, axis) if is_along else positions.ndim == 1
    return Lookup(tensor, axis, index, False) if is_one_lookup else None


def is_repeated(index: Node) -> bool:
    """Unlike an expanded one, such an index may be written later so that its columns differ."""
    return bool(index.op == "call_method" and index.target in ("repeat", "tile"))


def _is_expanded(index: Node, axis: int) -> bool:
    """True if it changes only along that axis, as after `expand` or `repeat`."""
    positions = example(index)
    if is_repeated(index):
        source = example(index.args[0])
        return are_equal(
            source.shape, [n if i == axis else 1 for i, n in enumerate(positions.shape)]
        )
    pairs = enumerate(zip(positions.shape, positions.stride(), strict=True))
    return positions.ndim > axis and all(
        i == axis or statically_known_true(stride == 0) or statically_known_true(length == 1)
        for i, (length, stride) in pairs
    )


def _has_whole_rows(lookup: Lookup, rows: Node) -> bool:
    """PyTorch's `gather` and `scatter` may crop, and `index_put` may broadcast."""
    tensor, index = example(lookup.tensor), example(lookup.index)
    shape = list(tensor.shape)
    shape[lookup.axis] = index.shape[lookup.axis if index.ndim > 1 else 0]
    covers = index.ndim == 1 or are_equal(index.shape, shape)
    is_alike = are_equal(example(rows).shape, shape) and example(rows).dtype == tensor.dtype
    return covers and is_alike and tensor.dtype in _FUSED_TYPES
