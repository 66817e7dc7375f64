"""Shardings in the types of a mesh's explicit axes."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.sharding import PartitionSpec

from slicekit._frameworks.jax.axes import Labels


def on_mesh_of(types: Sequence[Any], spec: Any) -> Any:
    """A constant has no mesh, so a result takes that of any operand that has one."""
    placed = next((aval for aval in types if not aval.sharding.mesh.empty), types[0])
    return placed.sharding.update(spec=spec)


def inferred(operands: Sequence[Any], labels: Callable[[], Sequence[Labels]]) -> Any:
    """Each axis of a result is sharded as the first operand's axis with its label."""
    if not any(aval.sharding.mesh.explicit_axes for aval in operands):
        return on_mesh_of(operands, PartitionSpec())
    *of_operands, of_result = labels()
    entries: dict[int | None, Any] = {None: None}
    used: set[Any] = set()
    for aval, its_labels in zip(operands, of_operands, strict=True):
        for label, entry in zip(its_labels, aval.sharding.spec, strict=True):
            names = set(entry if isinstance(entry, tuple) else [entry])
            if entry is not None and label not in entries and not names & used:
                entries[label] = entry
                used |= names
    return on_mesh_of(operands, PartitionSpec(*map(entries.get, of_result)))


def is_explicit(array: Any) -> bool:
    return bool(jax.typeof(array).sharding.mesh.explicit_axes)


def sharded_as(array: Any, aval: Any) -> Any:
    return _resharded(array, on_mesh_of([aval, jax.typeof(array)], aval.sharding.spec))


def with_whole_first_axis(array: Any) -> Any:
    sharding = jax.typeof(array).sharding
    return _resharded(array, sharding.update(spec=PartitionSpec(None, *sharding.spec[1:])))


def replicated(array: Any) -> Any:
    return _resharded(array, jax.typeof(array).sharding.update(spec=PartitionSpec()))


def can_be_sliced(array: Any, shape: Sequence[int]) -> bool:
    """JAX's own slices must fall into as many equal shards as the array does."""
    if not is_explicit(array):
        return True
    shards = jax.typeof(array).sharding.shard_shape(array.shape)
    lengths = zip(shape, array.shape, shards, strict=True)
    return all(length % (whole // shard) == 0 for length, whole, shard in lengths)


def with_auto_axes(function: Callable[..., Any], result: Any) -> Callable[..., Any]:
    """The function, with the compiler choosing the shardings inside it. `result` is its type."""
    if axes := result.sharding.mesh.explicit_axes:
        function = jax.sharding.auto_axes(function, axes=axes, out_sharding=result.sharding)
    return function


def _resharded(array: Any, sharding: Any) -> Any:
    return jax.sharding.reshard(array, sharding) if sharding.mesh.explicit_axes else array
