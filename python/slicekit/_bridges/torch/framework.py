"""PyTorch's spelling of what the shared rules need."""

from collections.abc import Callable, Sequence
from typing import Any

import torch


class PyTorch:
    xp = torch

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.to(dtype)

    def move_axes(self, array: Any, sources: Any, destinations: Any) -> Any:
        return array.movedim(sources, destinations)  # Its alias moveaxis cannot be batched.

    def count(self, length: int, like: Any) -> Any:
        return torch.arange(length, device=like.device)

    def map(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        results = [function(*(array[i] for array in arrays)) for i in range(len(arrays[0]))]
        return torch.stack(results)


host = PyTorch()
