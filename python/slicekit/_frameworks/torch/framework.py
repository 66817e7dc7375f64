"""PyTorch's spelling of what the shared rules need."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from slicekit import _core


def cast(tensor: Any, dtype: Any) -> Any:
    """The engine's cast. PyTorch's rounds float64 to a narrow float twice, and may saturate."""
    if tensor.dtype == dtype:
        return tensor
    return _core.updated(tensor.new_empty(tensor.shape, dtype=dtype), ..., tensor)


def dense(gradient: Any) -> Any:
    return gradient.to_dense() if gradient.is_sparse else gradient


class PyTorch:
    xp = torch

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.to(dtype)  # The rules only widen, which is exact.

    def move_axes(self, array: Any, sources: Any, destinations: Any) -> Any:
        return array.movedim(sources, destinations)  # Its alias moveaxis cannot be batched.

    def count(self, length: int, like: Any) -> Any:
        return torch.arange(length, device=like.device)

    def positions(self, mask: Any, count: Any) -> Sequence[Any]:
        return tuple(torch.nonzero_static(mask, size=count, fill_value=-1).unbind(1))

    def map(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        results = [function(*(array[i] for array in arrays)) for i in range(len(arrays[0]))]
        return torch.stack(results)


framework = PyTorch()
