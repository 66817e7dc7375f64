"""ONNX's scatter with `reduction="mean"`, from the verbs and a framework's own arithmetic."""

import math
from typing import Any

from slicekit import _core


def scatter_mean(bridge: Any, x: Any, index: Any, updates: Any) -> Any:
    """Each element counts once beside its updates. `bridge` is a framework's `conventions`."""
    framework, (integer, real) = bridge.framework, bridge.widest_types()
    x = bridge.as_array(x)
    updates = bridge.as_array(updates)
    counts = _core.updated(framework.xp.ones_like(x, dtype=integer), index, 1, reduce="add")
    if "int" in str(x.dtype):
        means = _integer_means(framework, x, index, updates, counts)
    else:
        wide = (framework.cast(array, real) for array in (x, updates, counts))
        means = _real_means(framework, index, *wide)
    # The engine's cast rounds once, and the other elements keep their bits.
    return _core.updated(x, index, _core.get(means, index))


def _sums(x: Any, index: Any, updates: Any) -> Any:
    return _core.updated(x, index, updates, reduce="add", deterministic=True)


def _real_means(framework: Any, index: Any, x: Any, updates: Any, counts: Any) -> Any:
    means = _sums(x, index, updates) / counts
    if x.dtype.itemsize == 8:
        return means
    # Without float64 a sum can overflow where its mean does not. Dividing first rounds more often.
    divided_first = _sums(x / counts, index, updates / _core.get(counts, index))
    return framework.xp.where(framework.xp.isfinite(means), means, divided_first)


def _integer_means(framework: Any, x: Any, index: Any, updates: Any, counts: Any) -> Any:
    """Long division, which rounds down and is exact although no type can hold the sums.

    The digits are so short that a remainder and the sum of the next digits fit the counts' type.
    """
    bits, is_signed = 8 * x.dtype.itemsize, "uint" not in str(x.dtype)
    width = 8 * counts.dtype.itemsize - 2 - int(math.prod(updates.shape)).bit_length()
    if width < 1:
        raise ValueError(f"the mean of so many updates needs wider integers than {counts.dtype}")
    x, updates = framework.cast(x, counts.dtype), framework.cast(updates, counts.dtype)
    quotients = remainders = framework.xp.zeros_like(counts)
    for shift in reversed(range(0, bits, width)):
        keeps_sign = is_signed and shift + width >= bits
        mask = -1 if keeps_sign else (1 << min(width, bits - shift)) - 1
        total = (remainders << width) + _sums((x >> shift) & mask, index, (updates >> shift) & mask)
        quotients, remainders = (quotients << width) + total // counts, total % counts
    return quotients
