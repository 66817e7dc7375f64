"""A primitive for each verb, lowered to the engine through XLA's foreign function interface.

The operands are x and the fill for `get`, x and the value for `updated`, and the value for `embed`.
The index's arrays follow them, and `place` has the rest of it.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import mlir

from slicekit import _core
from slicekit._bridges.shared.places import Place

get_p = Primitive("slicekit_get")
updated_p = Primitive("slicekit_updated")
embed_p = Primitive("slicekit_embed")

_TARGET = "slicekit"


def bind(primitive: Any, place: Place, *operands: Any, **parameters: Any) -> Any:
    static = place._replace(integers=tuple(place.integers), arrays=())
    return primitive.bind(*_varying_alike([*operands, *place.arrays]), place=static, **parameters)


def split(place: Place, operands: Sequence[Any]) -> tuple[Place, Sequence[Any]]:
    """The inverse of `bind`."""
    count = len(operands) - place.pattern.count("?")
    return place._replace(arrays=operands[count:]), operands[:count]


def _varying_alike(operands: list[Any]) -> list[Any]:
    """Inside `shard_map`, each operand must vary across the mesh wherever another does.

    JAX's own operations record that, and XLA removes these, which change nothing.
    """
    if not jax.sharding.get_abstract_mesh().manual_axes:
        return operands
    # Made from shapes alone, so that it does not depend on a tangent.
    nothings = [jnp.full_like(operand, False, bool, shape=()) for operand in operands]
    never = jnp.stack(nothings).any()
    return [jnp.where(never, jnp.zeros_like(operand), operand) for operand in operands]


def _infer(first: Any, *_: Any, shape: tuple[int, ...], **__: Any) -> Any:
    whole = first.sharding.update(spec=jax.sharding.PartitionSpec())
    return first.update(shape=shape, sharding=whole, weak_type=False)


def _foreign_call(verb: str, *operands: Any, place: Place, shape: Any, reduce: Any = None) -> Any:
    reduce_number, mode_number = _core._option_numbers(reduce, place.mode)
    call = jax.ffi.ffi_call(
        _TARGET,
        jax.ShapeDtypeStruct(shape, operands[0].dtype),
        # XLA copies x first, unless it is donated or nothing else reads it.
        input_output_aliases={0: 0} if verb == "set" else {},
    )
    return call(
        *operands,
        verb=verb,
        index=_core.format_index(split(place, operands)[0].described().index),
        reduce=reduce_number,
        mode=mode_number,
        unique=place.unique,
        deterministic=place.deterministic,
    )


def _define(primitive: Any, verb: str) -> None:
    lowered = functools.partial(_foreign_call, verb)
    primitive.def_abstract_eval(_infer)
    primitive.def_impl(jax.jit(lowered, static_argnames=("place", "shape", "reduce")))
    mlir.register_lowering(primitive, mlir.lower_fun(lowered, multiple_results=False))


if not _core._xla_handlers:
    raise ImportError(
        "slicekit was built without jaxlib's headers, which JAX's transformations need; "
        "install it again, on Python 3.11 or later and with jaxlib present or build isolation on"
    )
for platform, handler in _core._xla_handlers.items():
    jax.ffi.register_ffi_target(_TARGET, handler, platform=platform)
_define(get_p, "get")
_define(updated_p, "set")
_define(embed_p, "embed")
