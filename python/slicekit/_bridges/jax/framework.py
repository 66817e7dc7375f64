"""JAX's spelling of what the shared rules need."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp


class Jax:
    xp = jnp

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.astype(dtype)

    def move_axes(self, array: Any, sources: Any, destinations: Any) -> Any:
        return jnp.moveaxis(array, sources, destinations)

    def count(self, length: int, like: Any) -> Any:
        return jnp.arange(length)

    def map(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        return jax.lax.map(lambda members: function(*members), tuple(arrays))


host = Jax()
