"""Finds the chains in one of Dynamo's graphs, and puts a call in the place of each."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from slicekit._frameworks.torch.fusion import calls
from slicekit._frameworks.torch.fusion.hazards import (
    between,
    changes_a_layout,
    is_used_only_by,
    may_change,
    needs_only_form,
    uses_once,
)
from slicekit._frameworks.torch.fusion.spellings import (
    Lookup,
    Scatter,
    before_idle_casts,
    example,
    factors_of,
    gather_of,
    is_in_place,
    is_repeated,
    scatter_of,
)

# A gather or a scatter that is in no chain gains only if it has about so many elements.
_FEWEST_ALONE = 65536
_ZEROS = {"new_zeros": "new_empty", torch.zeros: torch.empty, torch.zeros_like: torch.empty_like}


class Value(NamedTuple):
    """What a scatter writes: the rows of a lookup or a whole tensor, perhaps with a scale."""

    source: Lookup | tuple[Node]
    scale: Any
    middle: list[Node]
    """The nodes that are no longer computed, in order."""


class Chain(NamedTuple):
    node: Node
    scatter: Scatter
    value: Value
    verb: str


def compile_graph(module: GraphModule, _: Sequence[Any], **__: Any) -> Callable[..., Any]:
    """What `torch.compile` knows as "slicekit". A mode and options are for Inductor, and unused."""
    if any(map(changes_a_layout, module.graph.nodes)):
        return module.forward  # type: ignore[no-any-return]
    # All are found before any is changed, because the search reads the nodes around each.
    chains = list(filter(None, map(_chain_ending_in, module.graph.nodes)))
    lookups = [(node, _steady(gather_of(node), node)) for node in module.graph.nodes]
    for node, lookup in lookups:
        if lookup and _is_large(node) and example(node).is_contiguous():
            _become(node, calls.gather, *lookup)
    for chain in chains:
        _fuse(chain)
    for node, scatter, _value, verb in chains:
        if verb == "embed" and scatter.is_in_place:
            later = [user for user in scatter.target.tensor.users if user > node]
            scatter.target.tensor.replace_all_uses_with(node, later.__contains__)
    module.recompile()
    return module.forward  # type: ignore[no-any-return]


def _chain_ending_in(node: Node) -> Chain | None:
    scatter = scatter_of(node)
    if scatter is None or not _steady(scatter.target, node):
        return None
    if not (scatter.is_in_place or example(node).is_contiguous()):
        return None
    # PyTorch's gradient of an extreme has other rules for ties.
    if scatter.reduce in ("min", "max") and example(node).requires_grad:
        return None
    value = _value_for(node, scatter.value)
    if not value.middle and not _is_large(scatter.value):
        return None
    verb = "set" if scatter.is_in_place else "updated"
    return Chain(node, scatter, value, "embed" if _has_new_zeros(node, scatter) else verb)


def _fuse(chain: Chain) -> None:
    node, scatter, value, verb = chain
    # The nodes that ask the middle for its shape or type get a tensor that holds no new elements.
    for middle in value.middle:
        _become(middle, calls.stand_in if len(value.source) > 1 else torch.detach, *value.source)
    options = {"reduce": scatter.reduce, "include_self": scatter.include_self}
    operands = tuple(scatter.target), tuple(value.source), value.scale
    _become(node, calls.scatter, verb, *operands, **options)
    if verb == "embed":
        scatter.target.tensor.target = _ZEROS[scatter.target.tensor.target]


def _value_for(scatter: Node, value: Node) -> Value:
    """The longest chain that ends in the scatter, and whose middle nothing needs."""
    last, *casts = before_idle_casts(value)
    products = [(rows, scale, [last, *casts]) for rows, scale in factors_of(last)]
    chains = [
        Value(lookup, scale, [*before_idle_casts(rows), *middle])
        for rows, scale, middle in [(value, None, []), *products]
        if (lookup := _steady(gather_of(first := before_idle_casts(rows)[0]), first))
    ]
    if products and not is_in_place(last):
        chains += [Value((rows,), scale, middle) for rows, scale, middle in products]
    return next((c for c in chains if _can_go(c, scatter)), Value((value,), None, []))


def _steady(lookup: Lookup | None, user: Node) -> Lookup | None:
    """None if its index may no longer be one list of rows."""
    if lookup is None or not is_repeated(lookup.index):
        return lookup
    return None if may_change([lookup.index], between(lookup.index, user)) else lookup


def _can_go(chain: Value, scatter: Node) -> bool:
    """The source is then read when the scatter runs, and must still be as it was."""
    if not all(map(is_used_only_by, chain.middle, [*chain.middle[1:], scatter])):
        return False
    # A scale that is computed after the lookup is watched from there on.
    first = chain.middle[0]
    since = max(first, chain.scale) if isinstance(chain.scale, Node) else first
    return not (
        may_change(chain.source, between(first, scatter))
        or may_change([chain.scale], between(since, scatter))
    )


def _has_new_zeros(node: Node, scatter: Scatter) -> bool:
    """True if `embed` gives the result, and nothing else can see the zeros."""
    target = scatter.target.tensor
    if target.target not in _ZEROS or not example(target).is_contiguous():
        return False
    if "requires_grad" in target.kwargs or "out" in target.kwargs:
        return False
    others = [u for u in target.users if u is not node and (u < node or not scatter.is_in_place)]
    is_unseen = uses_once(node, target) and all(needs_only_form(user, target) for user in others)
    starts_afresh = scatter.reduce == "add" or not scatter.include_self
    return is_unseen and starts_afresh and not may_change([], between(target, node))


def _is_large(node: Node) -> bool:
    """A size that varies is taken to be large."""
    return not statically_known_true(math.prod(example(node).shape) < _FEWEST_ALONE)


def _become(node: Node, function: Callable[..., Any], *arguments: Any, **named: Any) -> None:
    """It keeps its place and its example."""
    node.op, node.target, node.args, node.kwargs = "call_function", function, arguments, named
