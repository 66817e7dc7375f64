"""Writes with a part, a mean or no old values, and their derivatives, as one family of calls.

src/verbs/derivatives.hpp explains the derivatives. Each is a sum of products of three factors: the
result's gradient, the part's x and its scale. Its verb names the factor that it is the derivative
by, which is left out. It is linear in the two others, so its own derivatives are of the family too.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from slicekit import _core
from slicekit._fallbacks.ndarrays import dtype_named
from slicekit._fallbacks.parts import read
from slicekit._fallbacks.sides import on_part_side
from slicekit._frameworks.shared.arguments import known
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.shared.framework import Framework
from slicekit._index import Segments
from slicekit._parts import Part

# A call has these operands, or None. Exported programs store their order. For a derivative, the
# first three are there only if a minimum or a maximum must compare them again.
X, SOURCE, SCALE, FILL, TARGET_FACTOR, SOURCE_FACTOR, SCALE_FACTOR = SLOTS = range(7)

_VERBS = {TARGET_FACTOR: "target", SOURCE_FACTOR: "source", SCALE_FACTOR: "scale"}
_FACTORS = {verb: slot for slot, verb in _VERBS.items()}

Operands = Sequence[Any]
Apply = Callable[["PartCall", Operands], Any]
"""Makes a call in such a way that the framework records it."""


class PartCall(NamedTuple):
    """All of a call but its operands."""

    verb: str
    """"updated", "embed", a factor's name, or "own" for the share of x in its result."""
    shape: Sequence[Any]
    dtype: Any
    """These two are the result's."""
    reduce: Any
    include_self: bool
    source_has_fill: bool
    """False where the source factor is a tangent or a gradient, which reads zero outside."""
    encoded: EncodedIndex
    source: EncodedIndex

    @property
    def is_write(self) -> bool:
        return self.verb in ("updated", "embed")

    @property
    def arrays(self) -> list[Any]:
        return [*self.encoded.arrays, *self.source.arrays]

    def with_arrays(self, arrays: Sequence[Any]) -> "PartCall":
        count = self.encoded.pattern.count("?")
        return self._replace(
            encoded=self.encoded._replace(arrays=arrays[:count]),
            source=self.source._replace(arrays=arrays[count:]),
        )

    def part(self, operands: Operands) -> Part:
        fill = 0 if operands[FILL] is None else operands[FILL]
        return Part(
            operands[SOURCE],
            self.source.index,
            scale=operands[SCALE],
            mode=self.source.mode,
            fill=fill,
        )

    @property
    def options(self) -> dict[str, Any]:
        return {"reduce": self.reduce, "include_self": self.include_self, **self.encoded.options}


def last_writes(
    apply: Apply, gradient: Any, encoded: EncodedIndex, shape: Sequence[Any], dtype: Any
) -> Any:
    """With `apply` bound, this is a `LastWrites`."""
    call = PartCall(
        "source",
        list(shape),
        dtype,
        reduce=None,
        include_self=True,
        source_has_fill=False,
        encoded=encoded,
        source=EncodedIndex("", (), ()),
    )
    return apply(call, [gradient if slot == TARGET_FACTOR else None for slot in SLOTS])


def is_last_writes(call: PartCall, operands: Operands) -> bool:
    is_plain = not call.source.pattern and operands[SCALE_FACTOR] is None
    return is_plain and call.verb == "source" and call.reduce is None


def is_part_call(index: Any, value: Any, reduce: Any, include_self: Any) -> bool:
    """Segments come here too, because these derivatives do not need to know their total."""
    if reduce == "mul":
        return False
    has_segments = any(
        isinstance(item, Segments) for item in (index if isinstance(index, tuple) else (index,))
    )
    return (
        isinstance(value, Part)
        or reduce == "mean"
        or has_segments
        or (reduce is not None and not include_self)
    )


def check(call: PartCall, operands: Operands) -> None:
    """Raises what can be told of a write from shapes and types alone."""
    source, scale = operands[SOURCE], operands[SCALE]
    shape = on_part_side(call.part(operands), lambda: call.source.resolve(source.shape).shape)
    dtype = source.dtype
    if scale is not None:
        dtype = _core._scaled_type(shape, dtype, known(scale.shape), scale.dtype)
    call.encoded.resolve(call.shape, shape)
    if call.reduce is not None and (call.verb, call.reduce) != ("embed", "add"):
        _core._value(np.zeros(0, dtype_named(dtype)), call.dtype, call.reduce, True)


def run(call: PartCall, operands: Operands) -> Any:
    encoded, source = call.encoded, call.source
    if call.verb == "updated":
        return _core.updated(operands[X], encoded.index, call.part(operands), **call.options)
    if call.verb == "embed":
        return _core.embed(
            call.part(operands), call.shape, encoded.index, reduce=call.reduce, **encoded.options
        )
    indices = encoded.index, encoded.mode, source.index, source.mode
    options = call.reduce, encoded.unique, call.include_self, call.source_has_fill
    return _core._derivative(call.verb, tuple(operands), call.shape, call.dtype, *indices, *options)


def differentiable_slots(call: PartCall) -> Sequence[int]:
    return (X, SOURCE, SCALE) if call.is_write else tuple(_VERBS)


def needed_slots(call: PartCall, wanted: Sequence[bool]) -> set[int]:
    """The operands whose values the gradients of those that are `wanted` read."""
    factors = (SOURCE, SCALE) if call.is_write else tuple(_VERBS)
    needed = {slot for slot in factors if any(wanted[other] for other in factors if other != slot)}
    compared = {SOURCE, SCALE, *([X] if call.include_self else [])}
    return {FILL} | needed | (compared if call.reduce in ("min", "max") else set())


def tangent(apply: Apply, call: PartCall, operands: Operands, slot: int, change: Any) -> Any:
    """How the result changes with one operand."""
    if slot == X or call.verb == "own":
        return _own_share(apply, call, operands, change)
    call, operands, slot = _as_products(call, operands, slot)
    has_fill = call.source_has_fill and slot != SOURCE_FACTOR
    return apply(call._replace(source_has_fill=has_fill), _replaced(operands, {slot: change}))


def cotangent(
    apply: Apply, call: PartCall, operands: Operands, slot: int, gradient: Any, form: Any
) -> Any:
    """The transpose of `tangent`. `form` has the operand's shape and type."""
    if slot == X or call.verb == "own":
        return _own_share(apply, call, operands, gradient)
    call, operands, slot = _as_products(call, operands, slot)
    operands = _replaced(operands, {_FACTORS[call.verb]: gradient, slot: None})
    has_fill = call.source_has_fill and call.verb != "source"
    call = call._replace(
        verb=_VERBS[slot], shape=tuple(form.shape), dtype=form.dtype, source_has_fill=has_fill
    )
    return apply(call, operands)


def for_each_member(
    framework: Framework,
    apply: Apply,
    call: PartCall,
    operands: Operands,
    axes: Sequence[int | None],
) -> Any:
    """A batch, which the result has first. `axes` covers the operands and then the arrays."""
    inputs = [*operands, *call.arrays]
    batched = [i for i, axis in enumerate(axes) if axis is not None]

    def member(*own: Any) -> Any:
        given = _replaced(inputs, dict(zip(batched, own, strict=True)))
        return apply(call.with_arrays(given[len(SLOTS) :]), given[: len(SLOTS)])

    return framework.map(member, [framework.move_axes(inputs[i], axes[i], 0) for i in batched])


def product(framework: Framework, part: Part, dtype: Any) -> Any:
    """A part whose operands are the framework's arrays, computed in `dtype`."""
    values = read(part)
    if part.scale is None:
        return values
    _core._scaled_type(known(values.shape), values.dtype, known(part.scale.shape), part.scale.dtype)
    # A compiler's own product may flush subnormals, or fuse the steps of a complex one.
    scale = _core.updated(framework.xp.zeros_like(part.scale, dtype=dtype), ..., part.scale)
    return _core.updated(framework.cast(values, dtype), ..., scale, reduce="mul", unique=True)


def _as_products(call: PartCall, operands: Operands, slot: int) -> tuple[PartCall, Operands, int]:
    """What a write adds to its result is the derivative by the target's factor."""
    if not call.is_write:
        return call, operands, slot
    factors = {SOURCE_FACTOR: operands[SOURCE], SCALE_FACTOR: operands[SCALE]}
    operands = _replaced(_compared(call, operands), factors)
    return call._replace(verb="target"), operands, slot - SOURCE + SOURCE_FACTOR


def _own_share(apply: Apply, call: PartCall, operands: Operands, gradient: Any) -> Any:
    if call.reduce == "add" and call.include_self:
        return gradient
    return apply(
        call._replace(verb="own"), _replaced(_compared(call, operands), {TARGET_FACTOR: gradient})
    )


def _compared(call: PartCall, operands: Operands) -> Operands:
    kept = needed_slots(call, [False] * len(SLOTS))
    return [operands[slot] if slot in kept else None for slot in SLOTS]


def _replaced(operands: Operands, changes: dict[int, Any]) -> list[Any]:
    return [changes.get(slot, operand) for slot, operand in enumerate(operands)]
