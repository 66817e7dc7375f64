"""Makes a fault in one shard of an index a fault in all of them.

If only one device raised, the others would wait for it in their next collective operation. So each
device looks for entries that the engine will reject, and all take one of those in place of theirs.
"""

import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from slicekit._frameworks.jax.axes import lookups_of
from slicekit._frameworks.jax.partitioning import ALL_DEVICES
from slicekit._frameworks.shared.encoding import EncodedIndex, has_steps_or_lengths
from slicekit._index import Window

_FARTHEST = 2**60
"""No window with a step reaches further: `kFarthest` in src/index/bounds.hpp."""


def with_shared_errors(
    encoded: EncodedIndex, unsharded: EncodedIndex, shape: Sequence[int]
) -> EncodedIndex:
    """`encoded` has one device's shards of the arrays that `unsharded` describes."""
    arrays, tokens = list(encoded.arrays), encoded.array_tokens
    for item, axis, numbers in lookups_of(encoded, len(shape)):
        if not any(_is_shard(arrays[i], unsharded.arrays[i]) for i in numbers):
            continue
        own = slice(numbers.start, numbers.stop)
        with jax.enable_x64(True):
            if has_steps_or_lengths(tokens[numbers.start]):
                is_bad = _bad_stretches(item, shape[axis], encoded.mode)
                arrays[own] = _with_one_bad_entry(arrays[own], is_bad)
            elif encoded.mode == "raise":
                arrays[own] = [_with_worst_position(arrays[numbers.start], item, shape[axis])]
    return encoded._replace(arrays=arrays)


def _is_shard(array: Any, whole: Any) -> bool:
    is_count = isinstance(whole, np.ndarray)
    return not is_count and whole.size != array.size


def _with_worst_position(positions: Any, item: Any, length: int) -> Any:
    first, size = (0, operator.index(item.size)) if isinstance(item, Window) else (-length, 1)
    limits = np.iinfo(positions.dtype)
    low = jax.lax.pmin(positions.min(), ALL_DEVICES)
    high = jax.lax.pmax(positions.max(), ALL_DEVICES)
    positions = jnp.where(low < max(first, limits.min), low, positions)
    return jnp.where(high > min(length - size, limits.max), high, positions)


def _bad_stretches(window: Window, length: int, mode: str) -> Any:
    """True for the entries that `Bounds::stretch_of` or the check before it rejects."""
    fields = window.starts, window.step, window.size if window.lengths is None else window.lengths
    starts, steps, counts = jnp.broadcast_arrays(*(jnp.asarray(f, np.int64) for f in fields))
    gaps, size = jnp.maximum(counts - 1, 0), operator.index(window.size)
    longest = (length - 1 if mode in ("raise", "clip") else _FARTHEST) // jnp.maximum(gaps, 1)
    is_bad = (steps == 0) | (counts < 0) | (counts > size)
    is_bad |= (gaps > 0) & ((steps > longest) | (steps < -longest))
    if mode == "raise":
        for end in (starts, starts + steps * gaps):
            is_bad |= (counts > 0) & ((end < 0) | (end >= length))
    return is_bad


def _with_one_bad_entry(arrays: Sequence[Any], is_bad: Any) -> list[Any]:
    """The devices agree on the entry one array at a time, by the highest value that is left."""
    is_failing = jax.lax.pmax(is_bad.any().astype(np.int32), ALL_DEVICES) > 0
    results = []
    for array in arrays:
        lowest = np.array(np.iinfo(array.dtype).min, array.dtype)
        chosen = jax.lax.pmax(jnp.where(is_bad, array, lowest).max(initial=lowest), ALL_DEVICES)
        is_bad &= array == chosen
        results.append(jnp.where(is_failing, chosen, array))
    return results
