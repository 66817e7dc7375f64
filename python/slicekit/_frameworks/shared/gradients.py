"""The gradient rules, in terms of the verbs, so that they can be differentiated again.

`get` and `embed` are each other's transpose. A write is linear in x and the value, or else is made
so by its `partials`. Narrow floats are summed and multiplied in a wider type, and rounded once.
"""

import math
from typing import Any

from slicekit._core import embed, get, updated
from slicekit._frameworks.shared.encoding import Framework, Place
from slicekit._index import Window


def transposed_get(gradient: Any, shape: Any, place: Place) -> Any:
    if place.is_everything:
        return gradient
    return embed(gradient, shape, place.index, **place.options)


def target_gradient(gradient: Any, place: Place, reduce: str | None) -> Any:
    """Of a linear write: `reduce` is None or "add"."""
    return gradient if reduce else updated(gradient, place.index, 0, **place.options)


def value_gradient(
    host: Framework, gradient: Any, shape: Any, dtype: Any, place: Place, reduce: str | None
) -> Any:
    """Of a linear write, or of `embed`, whose value has `shape` and `dtype`."""
    part = get(gradient, place.index, mode=place.mode)
    if reduce is None and _may_repeat(gradient, place):
        numbers, last = _groups(host, gradient, part, place)
        part = updated(part, numbers != last, 0)
    return summed_to(host, part, shape, dtype)


def with_static_count(host: Framework, place: Place, shape: Any, value_shape: Any) -> Place:
    """A lone mask as a list of positions, padded with some that are dropped.

    A compiler needs every shape of a backward pass beforehand.
    """
    selection = place.resolve(shape)
    if not selection.has_lone_mask or not place.arrays or place.arrays[0].ndim == 0:
        return place
    (mask,) = place.arrays
    axis = selection.table_begin - len(selection.shape)
    is_counted = -axis <= len(value_shape) and value_shape[axis] != 1
    positions = host.positions(mask, value_shape[axis] if is_counted else math.prod(mask.shape))
    pattern = place.pattern.replace("?", ",".join("?" * mask.ndim))
    return place._replace(pattern=pattern, arrays=positions, mode="drop", unique=True)


def working_type(host: Framework, target: Any, value: Any) -> Any:
    """What a gradient is worked out in, for a target and a value of these types."""
    is_double = any(str(dtype).endswith(("float64", "complex128")) for dtype in (target, value))
    if "complex" in str(target):
        return host.xp.complex128 if is_double else host.xp.complex64
    return host.xp.float64 if is_double else host.xp.float32


def summed_to(host: Framework, array: Any, shape: Any, dtype: Any) -> Any:
    """The transpose of broadcasting a value of `dtype`. The caller rounds the sum to that."""
    extra = array.ndim - len(shape)
    axes = tuple(axis for axis in range(array.ndim) if axis < extra or shape[axis - extra] == 1)
    if any(not isinstance(n, int) or n != 1 for n in (array.shape[a] for a in axes)):
        array = host.cast(array, working_type(host, array.dtype, dtype)).sum(axes)
    return array.reshape(shape)


def partials(host: Framework, x: Any, place: Place, value: Any, reduce: Any) -> tuple[Any, Any]:
    """Factors p and q, for which the result changes by `updated(p * dx, index, q * dv, "add")`.

    They have the `working_type`.
    """
    dtype = working_type(host, x.dtype, value.dtype)
    x, value = host.cast(x, dtype), host.cast(value, dtype)
    before = get(x, place.index, mode=place.mode)
    value = host.xp.broadcast_to(with_rank(value, before.ndim), before.shape)
    if reduce != "mul":
        return _shares_of_extreme(host, x, place, value, reduce)
    products = updated(host.xp.ones_like(x), place.index, value, reduce="mul", **place.options)
    if not _may_repeat(x, place):
        return products, before
    return products, before * _product_of_others(host, _groups(host, x, value, place)[1], value)


def with_rank(value: Any, rank: int) -> Any:
    """Adds or drops leading axes of length one."""
    return value.reshape(((1,) * rank + tuple(value.shape))[value.ndim :])


def _may_repeat(x: Any, place: Place) -> bool:
    return not place.unique and place.resolve(x.shape).may_repeat


def _groups(host: Framework, x: Any, part: Any, place: Place) -> tuple[Any, Any]:
    """Each selected element's number, and that of the last one with its target, or -1."""
    numbers = host.count(math.prod(part.shape), x).reshape(part.shape)
    blank = host.xp.zeros_like(x, dtype=numbers.dtype)
    last = updated(blank, place.index, numbers, mode=place.mode)
    return numbers, get(last, place.index, mode=place.mode, fill=-1)


def _product_of_others(host: Framework, groups: Any, factors: Any) -> Any:
    """It does not divide, so it and all its derivatives are right where factors are zero."""
    factors = host.xp.where(groups < 0, 1, factors)  # Dropped ones could overflow together.
    order = host.xp.argsort(groups.reshape(-1), stable=True)
    groups, ordered = get(groups.reshape(-1), order), get(factors.reshape(-1), order)
    others = _running_product(host, groups, ordered, -1) * _running_product(
        host, groups, ordered, 1
    )
    return embed(others, others.shape, order, unique=True).reshape(factors.shape)


def _running_product(host: Framework, groups: Any, factors: Any, direction: int) -> Any:
    """Of the factors on one side of each, within its group. Each round doubles the reach."""
    length = int(groups.shape[0])

    def from_group(array: Any, distance: int) -> Any:
        shifted = Window(direction * distance, length)
        is_same = get(groups, shifted, mode="drop", fill=-2) == groups
        return host.xp.where(is_same, get(array, shifted, mode="drop"), 1)

    products = from_group(factors, 1)
    for power in range(length.bit_length()):
        products = products * from_group(products, 2**power)
    return products


def _shares_of_extreme(
    host: Framework, x: Any, place: Place, value: Any, reduce: Any
) -> tuple[Any, Any]:
    def ties(array: Any, extreme: Any) -> Any:
        return host.cast((array == extreme) | ((array != array) & (extreme != extreme)), x.dtype)

    result = updated(x, place.index, value, reduce=reduce, **place.options)
    x_ties, value_ties = ties(x, result), ties(value, get(result, place.index, mode=place.mode))
    counts = updated(x_ties, place.index, value_ties, reduce="add", **place.options)
    value_shares = value_ties / get(counts, place.index, mode=place.mode, fill=1)
    return x_ties / counts, value_shares
