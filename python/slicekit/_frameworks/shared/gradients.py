"""The gradient rules, in terms of the verbs, so that they can be differentiated again.

`get` and `embed` are each other's transpose. A write is linear in x and the value, or else is made
so by its `partials`. Narrow floats are summed and multiplied in a wider type, and rounded once.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from slicekit._core import embed, get, updated
from slicekit._frameworks.shared.arguments import is_mask
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.shared.framework import Framework
from slicekit._index import Window

LastWrites = Callable[[Any, EncodedIndex, Sequence[Any], Any], Any]
"""The engine's transpose of an assignment, which it works out with no list of the selection.

It takes the result's gradient, the index, and the shape and type of the value's gradient.
"""


def transposed_get(gradient: Any, shape: Any, encoded: EncodedIndex) -> Any:
    if encoded.is_everything:
        return gradient
    return embed(gradient, shape, encoded.index, **encoded.options)


def target_gradient(gradient: Any, encoded: EncodedIndex, reduce: str | None) -> Any:
    """Of a linear write: `reduce` is None or "add"."""
    return gradient if reduce else updated(gradient, encoded.index, 0, **encoded.options)


def added_gradient(
    framework: Framework, gradient: Any, shape: Any, dtype: Any, encoded: EncodedIndex
) -> Any:
    """Of a value with `shape` and `dtype` that was added or embedded."""
    return summed_to(framework, get(gradient, encoded.index, mode=encoded.mode), shape, dtype)


def assigned_gradient(
    last_writes: LastWrites,
    framework: Framework,
    gradient: Any,
    shape: Any,
    dtype: Any,
    encoded: EncodedIndex,
) -> Any:
    """The same for one that was assigned, of which only the last write to each target counts."""
    if not _may_repeat(gradient, encoded):
        return added_gradient(framework, gradient, shape, dtype, encoded)
    if dtype != gradient.dtype:
        dtype = working_type(framework, gradient.dtype, dtype)
    return last_writes(gradient, encoded, shape, dtype)


def with_static_count(
    framework: Framework, encoded: EncodedIndex, shape: Any, value_shape: Any
) -> EncodedIndex:
    """A lone mask, or those of an outer index, as positions padded with some that are dropped.

    A compiler needs every shape of a backward pass beforehand.
    """
    if encoded.is_outer and any(map(is_mask, encoded.arrays)):
        return _outer_with_static_counts(framework, encoded, shape, value_shape)
    selection = encoded.resolve(shape)
    if not selection.has_lone_mask or not encoded.arrays or encoded.arrays[0].ndim == 0:
        return encoded
    (mask,) = encoded.arrays
    positions = _listed(framework, mask, selection.table_begin - len(selection.shape), value_shape)
    pattern = encoded.pattern.replace("?", ",".join("?" * mask.ndim))
    return encoded._replace(pattern=pattern, arrays=positions, mode="drop", unique=True)


def _outer_with_static_counts(
    framework: Framework, encoded: EncodedIndex, shape: Any, value_shape: Any
) -> EncodedIndex:
    selection = encoded.resolve(shape)
    labels = encoded.outer_axes(selection)
    pairs = zip(selection.first_axes, encoded.tokens, strict=True)
    lengths = [shape[axis] for axis, token in pairs if token == "?"]

    def positions(number: int, array: Any) -> Any:
        if is_mask(array):
            return _listed(framework, array, labels[number] - len(selection.shape), value_shape)[0]
        # The mode is about to change, so the engine first says where the old one leads.
        return get(framework.count(lengths[number], array), array, mode=encoded.mode, fill=-1)

    arrays = [positions(*numbered) for numbered in enumerate(encoded.arrays)]
    unique = encoded.unique or not selection.may_repeat
    return encoded._replace(arrays=arrays, mode="drop", unique=unique)


def _listed(framework: Framework, mask: Any, axis: int, value_shape: Any) -> Sequence[Any]:
    """The mask's entries run along `axis` of the value, which counts from the end."""
    is_counted = -axis <= len(value_shape) and value_shape[axis] != 1
    return framework.positions(mask, value_shape[axis] if is_counted else math.prod(mask.shape))


def working_type(framework: Framework, target: Any, value: Any) -> Any:
    """What a gradient is worked out in, for a target and a value of these types."""
    is_double = any(str(dtype).endswith(("float64", "complex128")) for dtype in (target, value))
    if "complex" in str(target):
        return framework.xp.complex128 if is_double else framework.xp.complex64
    return framework.xp.float64 if is_double else framework.xp.float32


def summed_to(framework: Framework, array: Any, shape: Any, dtype: Any) -> Any:
    """The transpose of broadcasting a value of `dtype`. The caller rounds the sum to that."""
    extra = array.ndim - len(shape)
    axes = tuple(axis for axis in range(array.ndim) if axis < extra or shape[axis - extra] == 1)
    if any(not isinstance(n, int) or n != 1 for n in (array.shape[a] for a in axes)):
        array = framework.cast(array, working_type(framework, array.dtype, dtype)).sum(axes)
    return array.reshape(shape)


def partials(
    framework: Framework, x: Any, encoded: EncodedIndex, value: Any, reduce: Any
) -> tuple[Any, Any]:
    """Factors p and q, for which the result changes by `updated(p * dx, index, q * dv, "add")`.

    They have the `working_type`.
    """
    dtype = working_type(framework, x.dtype, value.dtype)
    x, value = framework.cast(x, dtype), framework.cast(value, dtype)
    before = get(x, encoded.index, mode=encoded.mode)
    value = framework.xp.broadcast_to(with_rank(value, before.ndim), before.shape)
    if reduce in ("min", "max"):
        return _shares_of_extreme(framework, x, encoded, value, reduce)
    assert reduce == "mul", "a new reduction needs its gradient here"
    products = updated(
        framework.xp.ones_like(x), encoded.index, value, reduce="mul", **encoded.options
    )
    if not _may_repeat(x, encoded):
        return products, before
    groups = _groups(framework, x, value, encoded)
    return products, before * _product_of_others(framework, groups, value)


def with_rank(value: Any, rank: int) -> Any:
    """Adds or drops leading axes of length one."""
    return value.reshape(shape_with_rank(value.shape, rank))


def shape_with_rank(shape: Sequence[Any], rank: int) -> tuple[Any, ...]:
    return ((1,) * rank + tuple(shape))[len(shape) :]


def _may_repeat(x: Any, encoded: EncodedIndex) -> bool:
    return not encoded.unique and encoded.resolve(x.shape).may_repeat


def _groups(framework: Framework, x: Any, part: Any, encoded: EncodedIndex) -> Any:
    """For each selected element, the number of the last one with its target, or -1."""
    numbers = framework.count(math.prod(part.shape), x).reshape(part.shape)
    blank = framework.xp.zeros_like(x, dtype=numbers.dtype)
    last = updated(blank, encoded.index, numbers, mode=encoded.mode)
    return get(last, encoded.index, mode=encoded.mode, fill=-1)


def _product_of_others(framework: Framework, groups: Any, factors: Any) -> Any:
    """It does not divide, so it and all its derivatives are right where factors are zero."""
    factors = framework.xp.where(groups < 0, 1, factors)  # Dropped ones could overflow together.
    order = framework.xp.argsort(groups.reshape(-1), stable=True)
    groups, ordered = get(groups.reshape(-1), order), get(factors.reshape(-1), order)
    others = _running_product(framework, groups, ordered, -1) * _running_product(
        framework, groups, ordered, 1
    )
    return embed(others, others.shape, order, unique=True).reshape(factors.shape)


def _running_product(framework: Framework, groups: Any, factors: Any, direction: int) -> Any:
    """Of the factors on one side of each, within its group. Each round doubles the reach."""
    length = int(groups.shape[0])

    def from_group(array: Any, distance: int) -> Any:
        shifted = Window(direction * distance, length)
        is_same = get(groups, shifted, mode="drop", fill=-2) == groups
        return framework.xp.where(is_same, get(array, shifted, mode="drop"), 1)

    products = from_group(factors, 1)
    for power in range(length.bit_length()):
        products = products * from_group(products, 2**power)
    return products


def _shares_of_extreme(
    framework: Framework, x: Any, encoded: EncodedIndex, value: Any, reduce: Any
) -> tuple[Any, Any]:
    def ties(array: Any, extreme: Any) -> Any:
        return framework.cast(
            (array == extreme) | ((array != array) & (extreme != extreme)), x.dtype
        )

    result = updated(x, encoded.index, value, reduce=reduce, **encoded.options)
    x_ties, value_ties = ties(x, result), ties(value, get(result, encoded.index, mode=encoded.mode))
    counts = updated(x_ties, encoded.index, value_ties, reduce="add", **encoded.options)
    value_shares = value_ties / get(counts, encoded.index, mode=encoded.mode, fill=1)
    return x_ties / counts, value_shares
