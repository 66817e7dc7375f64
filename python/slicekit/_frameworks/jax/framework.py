"""JAX's spelling of what the shared rules need."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from slicekit._frameworks.jax.sharding import replicated, with_whole_first_axis


class Jax:
    xp = jnp

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.astype(dtype)

    def move_axes(self, array: Any, sources: Any, destinations: Any) -> Any:
        return jnp.moveaxis(array, sources, destinations)

    def count(self, length: int, like: Any) -> Any:
        return jnp.arange(length)

    def positions(self, mask: Any, count: int) -> Sequence[Any]:
        return tuple(jnp.nonzero(replicated(mask), size=count, fill_value=-1))

    def map(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        whole = tuple(map(with_whole_first_axis, arrays))
        return jax.lax.map(lambda members: function(*members), whole)


class _JaxWithConstantCounts(Jax):
    """A batch's members are numbered by a constant, which `counts_in` can recognise."""

    def count(self, length: int, like: Any) -> Any:
        return np.arange(length)


framework = Jax()
batch_framework = _JaxWithConstantCounts()
