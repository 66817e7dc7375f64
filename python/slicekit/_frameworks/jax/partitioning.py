"""A call as each device's call on its own shards. XLA would gather a custom call's operands."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental.custom_partitioning import SdyShardingRule, custom_partitioning
from jax.extend.sharding import GSPMDSharding
from jax.interpreters import mlir
from jaxlib.xla_client import OpSharding

from slicekit._frameworks.jax.axes import Labels

ALL_DEVICES = "slicekit_devices"


def is_partitioned(context: Any) -> bool:
    """Inside `shard_map` a call is already a device's own, and an export cannot hold callbacks."""
    module = context.module_context
    is_automatic = isinstance(module.axis_context, mlir.ShardingContext)
    is_exported = module.lowering_parameters.for_export
    return is_automatic and module.axis_context.num_devices > 1 and not is_exported


def with_devices(context: Any) -> Any:
    """`custom_partitioning` needs a list of devices, which JAX withholds from other primitives.

    Shardings name devices by their place in the list, so only its length matters.
    """
    axes = context.module_context.axis_context
    devices = tuple(jax.devices()[:1] * axes.num_devices)
    axes = dataclasses.replace(axes, device_assignment=devices, abstract_mesh=None)
    return context.replace(module_context=context.module_context.replace(axis_context=axes))


def partitioned(
    call: Callable[..., Any], labels: Sequence[Labels], result: Any, devices: int
) -> Callable[..., Any]:
    """`call` takes the operands and the result's shape. `labels` ends with the result's."""
    stand_ins = jax.devices()[:1] * devices

    def shardings(arrays: Sequence[Any]) -> tuple[_Grid, list[Any]]:
        grids = [_grid_of(a, its, devices) for a, its in zip(arrays, labels, strict=False)]
        finest = max(grids, key=lambda grid: math.prod(grid.parts(grid.labels)))
        return finest, [GSPMDSharding(stand_ins, finest.sharding(its)) for its in labels]

    def partition(_: Any, operands: Any, whole: Any) -> tuple[Any, ...]:
        grid, (*of_operands, of_result) = shardings([*operands, whole])
        shape = tuple(n // k for n, k in zip(whole.shape, grid.parts(labels[-1]), strict=True))
        mesh = jax.sharding.AbstractMesh((devices,), (ALL_DEVICES,))
        return mesh, functools.partial(on_shards, shape), of_result, tuple(of_operands)

    def on_shards(shape: tuple[int, ...], *shards: Any) -> Any:
        # This is traced while XLA compiles, when the caller's mesh may still be set.
        with jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())):
            return call(shards, shape)

    function = custom_partitioning(lambda *operands: call(operands, result.shape))
    function.def_partition(
        partition,
        infer_sharding_from_operands=lambda _, operands, __: shardings(operands)[1][-1],
        decode_shardings=False,
        sharding_rule=_rule(labels),
    )
    return function  # type: ignore[no-any-return]


def _rule(labels: Sequence[Labels]) -> Any:
    """For Shardy, which passes shardings on between the axes of one name."""
    names = [
        tuple(f"whole{i}_{a}" if label is None else f"axis{label}" for a, label in enumerate(its))
        for i, its in enumerate(labels)
    ]
    return SdyShardingRule(tuple(names[:-1]), (names[-1],))


class _Grid(NamedTuple):
    """The devices' numbers, with an axis for each label and a last one for replicas."""

    labels: Labels
    devices: Any

    def parts(self, labels: Labels) -> list[int]:
        counts = dict(zip(self.labels, self.devices.shape, strict=False))
        return [counts.get(label, 1) for label in labels]

    def only(self, labels: Labels) -> "_Grid":
        """The devices along every other axis become replicas."""
        kept = tuple(label for label in labels if label is not None and label in self.labels)
        moved = np.moveaxis(self.devices, list(map(self.labels.index, kept)), range(len(kept)))
        return _Grid(kept, np.sort(moved.reshape(*moved.shape[: len(kept)], -1)))

    def sharding(self, labels: Labels) -> Any:
        grid, sharding = self.only(labels), OpSharding()
        if grid.devices.shape[-1] < grid.devices.size:
            sharding.type = OpSharding.Type.OTHER
            sharding.tile_assignment_dimensions = [*grid.parts(labels), grid.devices.shape[-1]]
            sharding.tile_assignment_devices = grid.devices.ravel().tolist()
            sharding.replicate_on_last_tile_dim = True
        return sharding


def _grid_of(array: Any, labels: Labels, devices: int) -> _Grid:
    tiles = array.sharding and array.sharding._to_xla_hlo_sharding(array.ndim)
    if tiles is None or not tiles.is_tiled():
        return _Grid((), np.arange(devices))
    parts = tiles.tile_assignment_dimensions()[: array.ndim]
    # XLA pads uneven shards, and the padding of an index array would be out of bounds.
    even = zip(labels, array.shape, parts, strict=True)
    labels = tuple(label if length % count == 0 else None for label, length, count in even)
    return _Grid(labels, np.reshape(tiles.tile_assignment_devices(), (*parts, -1))).only(labels)
