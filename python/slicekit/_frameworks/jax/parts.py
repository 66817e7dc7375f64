"""The primitive for calls with a part, with its rules and its lowering.

Its operands are those of the call's that are not None, and then the arrays of the two indices.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir, xla
from jax.sharding import PartitionSpec

from slicekit import _core
from slicekit._frameworks.jax import sharding
from slicekit._frameworks.jax.framework import framework
from slicekit._frameworks.jax.lowering import lower
from slicekit._frameworks.jax.primitives import varying_alike
from slicekit._frameworks.shared import parts
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.shared.parts import SLOTS, Operands, PartCall

part_p = Primitive("slicekit_part")


def apply(call: PartCall, operands: Operands) -> Any:
    slots = tuple(slot for slot in SLOTS if operands[slot] is not None)
    inputs = varying_alike([*(operands[slot] for slot in slots), *call.arrays])
    call = call._replace(
        shape=tuple(call.shape), encoded=_static(call.encoded), source=_static(call.source)
    )
    return part_p.bind(*inputs, call=call, slots=slots)


def _static(encoded: EncodedIndex) -> EncodedIndex:
    return encoded._replace(integers=tuple(encoded.integers), arrays=())


def _by_slot(inputs: Sequence[Any], slots: Sequence[int]) -> list[Any]:
    given = dict(zip(slots, inputs, strict=False))
    return [given.get(slot) for slot in SLOTS]


def _split(
    inputs: Sequence[Any], call: PartCall, slots: Sequence[int]
) -> tuple[PartCall, Operands]:
    return call.with_arrays(inputs[len(slots) :]), _by_slot(inputs, slots)


def _infer(*inputs: Any, call: PartCall, slots: Sequence[int]) -> Any:
    """Every device has the whole of a result, unless that is a changed copy of x."""
    spec = inputs[0].sharding.spec if call.verb == "updated" else PartitionSpec()
    placement = sharding.on_mesh_of(inputs, spec)
    # A write keeps a weak type along with the type itself, as the other verbs do.
    is_weak = call.is_write and inputs[0].weak_type and inputs[0].dtype == call.dtype
    return inputs[0].update(
        shape=call.shape, dtype=call.dtype, weak_type=is_weak, sharding=placement
    )


def _jvp(
    primals: Sequence[Any], tangents: Sequence[Any], *, call: PartCall, slots: Sequence[int]
) -> Any:
    result = part_p.bind(*primals, call=call, slots=slots)
    changes = [None if type(change) is ad.Zero else change for change in _by_slot(tangents, slots)]
    if changes[parts.FILL] is not None:
        raise ValueError("fill is a constant: it cannot have a gradient")
    call, operands = _split(primals, call, slots)
    changed = [slot for slot in parts.differentiable_slots(call) if changes[slot] is not None]
    if not changed or not jnp.issubdtype(call.dtype, jnp.inexact):
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    terms = (parts.tangent(apply, call, operands, slot, changes[slot]) for slot in changed)
    return result, functools.reduce(
        jnp.add, (sharding.sharded_as(term, jax.typeof(result)) for term in terms)
    )


def _transpose(gradient: Any, *inputs: Any, call: PartCall, slots: Sequence[int]) -> list[Any]:
    if call.is_write and call.reduce in ("min", "max"):
        raise ValueError(
            f"a write with reduce={call.reduce!r} is not linear, so it has no transpose"
        )
    known = [None if ad.is_undefined_primal(operand) else operand for operand in inputs]
    call, operands = _split(known, call, slots)
    results: list[Any] = [None] * len(inputs)
    for position, slot in enumerate(slots):
        if operands[slot] is None:
            aval = inputs[position].aval
            result = parts.cotangent(
                apply, call, operands, slot, ad.instantiate_zeros(gradient), aval
            )
            results[position] = sharding.sharded_as(result, aval)
    return results


def _batched(
    inputs: Sequence[Any], axes: Sequence[int | None], *, call: PartCall, slots: Sequence[int]
) -> tuple[Any, int]:
    axes = [*_by_slot(axes, slots), *axes[len(slots) :]]
    return parts.for_each_member(framework, apply, *_split(inputs, call, slots), axes), 0


def _foreign_call(call: PartCall, slots: Sequence[int], *inputs: Any) -> Any:
    *_, encoded, source = _split(inputs, call, slots)[0]
    reduce, mode = _core._option_numbers(call.reduce, encoded.mode)
    function = jax.ffi.ffi_call(
        "slicekit_part",
        jax.ShapeDtypeStruct(call.shape, call.dtype),
        input_output_aliases={0: 0} if call.verb == "updated" else {},
    )
    return function(
        *inputs,
        verb=call.verb,
        index=_core.format_index(encoded.described().index),
        reduce=reduce,
        mode=mode,
        unique=encoded.unique,
        deterministic=encoded.deterministic,
        source_index=_core.format_index(source.described().index),
        source_mode=_core._option_numbers(None, source.mode)[1],
        include_self=call.include_self,
        source_has_fill=call.source_has_fill,
        slots=sum(1 << slot for slot in slots),
    )


def _lower(context: Any, *values: Any, call: PartCall, slots: Sequence[int]) -> Any:
    return lower(functools.partial(_foreign_call, call, slots), context, values)


part_p.def_abstract_eval(_infer)
part_p.def_impl(functools.partial(xla.apply_primitive, part_p))
ad.primitive_jvps[part_p] = _jvp
ad.primitive_transposes[part_p] = _transpose
batching.primitive_batchers[part_p] = _batched
mlir.register_lowering(part_p, _lower)
