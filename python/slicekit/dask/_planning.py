"""Arrays under Dask's query planning, which are expressions and not graphs.

Expressions lack most operations, and cannot be made from tasks by any public function. So the verbs
always work on Dask's classic arrays, which this module converts on the way in and out. It is
imported only when planning is on.
"""

import functools
from typing import Any

import dask.array as da
import numpy as np
from dask.array._array_expr._expr import ArrayExpr

from slicekit.dask._cuts import merged
from slicekit.dask._graphs import array_of, shape_of


class Classic(ArrayExpr):  # type: ignore[misc]
    """A classic array as a leaf of an expression."""

    _parameters = ["array"]  # noqa: RUF012

    @property
    def _meta(self) -> Any:
        return self.array._meta

    @property
    def chunks(self) -> Any:
        return self.array.chunks

    @property
    def _name(self) -> str:
        return f"planned-{self.array.name}"

    def _layer(self) -> dict[Any, Any]:
        places = np.ndindex(self.array.numblocks)
        aliases = {(self._name, *place): (self.array.name, *place) for place in places}
        return {**self.array.dask.cull(set(aliases.values())), **aliases}

    def finalize_compute(self) -> Any:
        """Dask would join the chunks by rechunking, which it cannot do if a length is unknown."""
        if None not in shape_of(self.array):
            return super().finalize_compute()
        return Classic(functools.reduce(merged, range(self.array.ndim), self.array))


def as_expression(array: Any) -> Any:
    return da.Array(Classic(array))


def as_classic(array: Any) -> Any:
    """Earlier results of the verbs keep their layers, which tell later calls how they were made."""
    if isinstance(array.expr, Classic):
        return array.expr.array
    array = array.optimize()
    inputs = [leaf.array for leaf in array.expr.find_operations(Classic)]
    inherited = {key for own in inputs for key in own.dask}
    tasks = {key: task for key, task in array.dask.items() if key not in inherited}
    return array_of(array.name, tasks, array.chunks, array.dtype, inputs)
