"""The commonest differentiated call, `get` with a plain index, without taking the index apart."""

from typing import Any

import torch

from slicekit import _core
from slicekit._fallbacks import tensors
from slicekit._frameworks.torch import devices

_PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter)
_CONSTANTS = frozenset([int, bool, type(None), type(Ellipsis)])


class Get(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, x: Any, index: Any, arrays: list[Any]) -> Any:
        ctx.index, ctx.shape = index, x.shape
        ctx.save_for_backward(*arrays)
        return _core.get(x, index)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, None, None]:
        # Reading them raises if one has been written since, or gives what a hook has kept.
        arrays = ctx.saved_tensors
        saved = iter(arrays)
        items = ctx.index if type(ctx.index) is tuple else (ctx.index,)
        index = tuple(next(saved) if type(item) is torch.Tensor else item for item in items)
        gradient = gradient.to_dense() if gradient.is_sparse else gradient
        is_deterministic = torch.are_deterministic_algorithms_enabled()
        mode = devices.checked_mode("raise", arrays)
        dx = _core.embed(gradient, ctx.shape, index, mode=mode, deterministic=is_deterministic)
        return dx, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Any, *_: None) -> Any:
        return _core.get(tangent, ctx.index)


def get(x: Any, index: Any) -> Any:
    """None if the call needs the general way."""
    if type(x) not in _PLAIN_TENSORS or not tensors.records_gradient(x) or tensors.is_watched():
        return None
    if tensors.is_inside_transform() or x.is_meta:
        return None
    arrays, is_everything = [], True
    for item in index if type(index) is tuple else (index,):
        if type(item) is torch.Tensor:
            arrays.append(item)
        elif not _is_constant(item):
            return None
        is_everything = is_everything and (
            item is Ellipsis or (type(item) is slice and item == slice(None))
        )
    # The general way passes the gradient of a whole copy on as it is.
    return None if is_everything else Get.apply(x, index, arrays)


def _is_constant(item: Any) -> bool:
    if type(item) is slice:
        return _CONSTANTS.issuperset((type(item.start), type(item.stop), type(item.step)))
    return type(item) in _CONSTANTS
