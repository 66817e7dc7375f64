"""Whether the middle of a chain can go: who uses it, and what is written while it would exist."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch.fx import Graph, Node, map_arg
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode

from slicekit._frameworks.torch.fusion.spellings import example, is_plain

_MAKERS = ("new_zeros", "new_ones", "new_empty", "new_full")
_QUESTIONS = ("size", "dim", "numel", "is_floating_point")
_PROPERTIES = ("shape", "dtype", "device", "ndim")
_RESHAPES: tuple[str, ...] = (
    "t_",
    "transpose_",
    "swapaxes_",
    "swapdims_",
    "squeeze_",
    "unsqueeze_",
    "resize_",
)
_RESHAPES += ("resize_as_", "as_strided_", "set_")
# These write nothing, but cannot be run again on examples.
_READS = ("item", torch._check, torch.ops.aten._assert_scalar.default)
# These change a tensor's history without an operator.
_UNSEEN = ("requires_grad_", "detach_", "backward", "register_hook", "retain_grad")
# A call that takes no tensor and gives one of these, unlike a change of mode, has no other effect.
_PURE_RESULTS = (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool, torch.Size)


def uses_once(user: Node, node: Node) -> bool:
    operands: list[Node] = []
    map_arg((user.args, user.kwargs), operands.append)
    return operands.count(node) == 1


def needs_only_form(user: Node, node: Node) -> bool:
    """True if it uses the node's shape, type and device, but none of its elements."""
    if not uses_once(user, node):
        return False
    if user.target in (torch.ones_like, torch.zeros_like):
        return bool(example(node).is_contiguous())
    if user.op == "call_function":
        return user.target is getattr and user.args[1] in _PROPERTIES
    if user.target in ("expand_as", "view_as", "type_as", "to"):
        return user.args[0] is not node
    return user.op == "call_method" and user.target in _MAKERS + _QUESTIONS and user.args[0] is node


def is_used_only_by(node: Node, user: Node) -> bool:
    others = (other for other in node.users if other is not user)
    return uses_once(user, node) and all(needs_only_form(other, node) for other in others)


def changes_a_layout(node: Node) -> bool:
    """Such a node has changed the example of its operand, for the nodes before it too."""
    name = node.target if node.op == "call_method" else getattr(node.target, "__name__", "")
    return str(name).partition(".")[0] in _RESHAPES


def between(first: Node, last: Node) -> Iterator[Node]:
    node = first.next
    while node is not last:
        yield node
        node = node.next


def may_change(operands: Iterable[Any], nodes: Iterable[Node]) -> bool:
    """True unless the nodes leave the operands' memory, and PyTorch's own state, as they were."""
    watched = {_storage(example(operand)) for operand in operands if is_plain(operand)}
    for node in nodes:
        written = _written_by(node)
        if written is None or written & watched:
            return True
        # Two inputs may share memory in a later call, although their examples do not.
        if written and all(_has_input(node.graph, own) for own in (written, watched)):
            return True
    return False


def _has_input(graph: Graph, storages: set[Any]) -> bool:
    inputs = filter(is_plain, graph.find_nodes(op="placeholder"))
    return any(_storage(example(node)) in storages for node in inputs)


def _storage(tensor: Any) -> Any:
    return StorageWeakRef(tensor.untyped_storage())


def _written_by(node: Node) -> set[Any] | None:
    """None if that cannot be told, as for a change of grad mode or a call of a subgraph.

    The node is run on its examples, as a compiler's next stage would run it.
    """
    if node.target in _READS:
        return set()
    is_call = node.op in ("call_function", "call_method") and node.target not in _UNSEEN
    if not is_call or isinstance(node.target, torch._ops.HigherOrderOperator):
        return None
    tensors = [example(n) for n in node.all_input_nodes if torch.is_tensor(example(n))]
    if not tensors:
        return set() if isinstance(example(node), _PURE_RESULTS) else None
    arguments, named = map_arg((node.args, node.kwargs), example)
    try:
        # The examples belong to another mode than the one that Dynamo gives its backend.
        with tensors[0].fake_mode, torch.no_grad(), _Writes() as writes:
            if node.op == "call_function":
                node.target(*arguments, **named)
            else:
                getattr(arguments[0], node.target)(*arguments[1:], **named)
    except Exception:
        return None
    return set(writes.storages)


class _Writes(TorchDispatchMode):  # type: ignore[misc]
    """Notes what operators would write, and keeps them from changing the examples."""

    def __init__(self) -> None:
        super().__init__()
        self.storages: set[Any] = set()

    def __torch_dispatch__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        parameters = function._schema.arguments
        given = dict(zip((p.name for p in parameters), args, strict=False)) | (kwargs or {})
        written = [given.get(p.name) for p in parameters if p.alias_info and p.alias_info.is_write]
        if not written:
            return function(*args, **(kwargs or {}))
        for tensor in torch.utils._pytree.tree_leaves(written):
            self.storages |= set() if tensor is None else {_storage(tensor)}
        return written[0] if function._schema.returns else None
