"""The primitives as calls of the engine through XLA's foreign function interface.

Some writes become XLA's own operations, which it fuses. Those only move bits: XLA's casts saturate,
flush subnormal numbers and round twice.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.interpreters import mlir

from slicekit import _core
from slicekit._frameworks.jax import partitioning
from slicekit._frameworks.jax.primitives import (
    cast,
    embed_p,
    fill_p,
    get_p,
    labels_of,
    last_writes_p,
    split,
    updated_p,
)
from slicekit._frameworks.jax.sharding import with_auto_axes
from slicekit._frameworks.jax.shared_errors import with_shared_errors
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.shared.native import Box, box_of, is_small

_TARGET = "slicekit"
_VERBS = {get_p: "get", updated_p: "set", embed_p: "embed", last_writes_p: "last_writes"}


def _lower_verb(
    primitive: Any,
    context: Any,
    *values: Any,
    encoded: EncodedIndex,
    shape: Any,
    reduce: Any = None,
    **_: Any,
) -> Any:
    types, (result,) = context.avals_in, context.avals_out
    is_read = primitive in (get_p, last_writes_p)
    if not is_read and reduce is None and (box := _fused_box(types, encoded, shape)):
        write = _set_box if primitive is updated_p else functools.partial(_pad_box, shape)
        return lower(functools.partial(write, box), context, values)
    unsharded = split(encoded, shape, types)[0]

    def call(operands: Sequence[Any], result_shape: Any) -> Any:
        """The operands and the result may be those of one shard."""
        indexed = operands[0].shape if is_read else result_shape
        whole, given = split(encoded, indexed, operands, jnp)
        whole = with_shared_errors(whole, unsharded, indexed)
        form = jax.ShapeDtypeStruct(result_shape, result.dtype)
        return _foreign_call(primitive, whole, given, form, reduce)

    if not partitioning.is_partitioned(context):
        return lower(lambda *operands: call(operands, result.shape), context, values)
    labels = labels_of(primitive, types, result, encoded, shape)
    devices = context.module_context.axis_context.num_devices
    function = partitioning.partitioned(call, labels, result, devices)
    return lower(function, partitioning.with_devices(context), values)


def _lower_fill(context: Any, *values: Any) -> Any:
    def fill(x: Any, value: Any, mask: Any) -> Any:
        bits = x.dtype if _is_moved_exactly(x.dtype) else f"uint{8 * x.dtype.itemsize}"
        return jnp.where(mask, cast(value, x.dtype).view(bits), x.view(bits)).view(x.dtype)

    return lower(fill, context, values)


def lower(function: Callable[..., Any], context: Any, values: Sequence[Any]) -> Any:
    function = with_auto_axes(function, context.avals_out[0])
    return mlir.lower_fun(function, multiple_results=False)(context, *values)


def _foreign_call(
    primitive: Any, encoded: EncodedIndex, operands: Sequence[Any], form: Any, reduce: Any
) -> Any:
    reduce_number, mode_number = _core._option_numbers(reduce, encoded.mode)
    call = jax.ffi.ffi_call(
        _TARGET,
        form,
        # XLA copies x first, unless it is donated or nothing else reads it.
        input_output_aliases={0: 0} if primitive is updated_p else {},
    )
    return call(
        *operands,
        *encoded.arrays,
        verb=_VERBS[primitive],
        index=_core.format_index(encoded.described().index),
        reduce=reduce_number,
        mode=mode_number,
        unique=encoded.unique,
        deterministic=encoded.deterministic,
    )


def _fused_box(types: Sequence[Any], encoded: EncodedIndex, shape: Any) -> Box | None:
    """XLA's static reads are as fast as the engine's, but on the CPU its large writes are not."""
    dtype = types[0].dtype
    if encoded.arrays or types[-1].dtype != dtype or not _is_moved_exactly(dtype):
        return None
    box = box_of(encoded, shape, encoded.resolve(shape))
    written = box.shape if box and len(types) > 1 else shape
    is_better = is_small(written, dtype.itemsize) or jax.default_backend() != "cpu"
    return box if is_better else None


def _set_box(box: Box, x: Any, value: Any) -> Any:
    arranged = box.arranged(jnp, value)
    # XLA makes a map of a scatter over all of x, and aborts the process if that is then reversed.
    return arranged if box.shape == x.shape else x.at[box.slices].set(arranged)


def _pad_box(shape: Any, box: Box, value: Any) -> Any:
    gaps = [(s.start, n - s.stop, s.step - 1) for s, n in zip(box.slices, shape, strict=True)]
    return lax.pad(box.arranged(jnp, value), jnp.zeros((), value.dtype), gaps)


def _is_moved_exactly(dtype: Any) -> bool:
    """XLA moves bfloat16 and float8 by way of wider floats, which turns some NaNs into others."""
    return not jnp.issubdtype(dtype, jnp.floating) or dtype.itemsize > 2 or dtype == jnp.float16


if not _core._xla_handlers:
    raise ImportError(
        "slicekit was built without jaxlib's headers, which JAX's transformations need; "
        "install it again, on Python 3.11 or later and with jaxlib present or build isolation on"
    )
for (_target, platform), handler in _core._xla_handlers.items():
    jax.ffi.register_ffi_target(_target, handler, platform=platform)
for _primitive in _VERBS:
    mlir.register_lowering(_primitive, functools.partial(_lower_verb, _primitive))
mlir.register_lowering(fill_p, _lower_fill)
