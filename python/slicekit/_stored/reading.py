"""Any index on a chunked array, in steps that each read a few chunks and write their elements."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicekit import _core
from slicekit._boxes import Resolved, as_fill, as_slice
from slicekit._chunks import ChunkGrid, separate_entries
from slicekit._selections import Selection, select
from slicekit._stored.factors import Batch, Factor, LookupFactor, MaskFactor, SliceFactor, steps_of
from slicekit._stored.staging import spread

Fetch = Callable[[Sequence[Factor], Sequence[Batch]], Any]
"""Reads the elements of one step, laid out as `staged` has them."""

# A mask is listed as positions if it has fewer true elements than this, in all or for each chunk.
_FEW_TRUE, _FEW_TRUE_IN_CHUNK = 1 << 16, 64


def check_type(dtype: np.dtype[Any]) -> None:
    """The engine refuses objects even where the library could read them."""
    if dtype.hasobject:
        _core.get(np.empty(0, dtype), ...)


class Read:
    """An index that has been checked, and split by the chunks of an array."""

    def __init__(self, x: Any, grids: Sequence[ChunkGrid], index: Any, mode: Any) -> None:
        self.x, self.grids, self._index, self._mode = x, grids, index, mode
        self.selection = select(x.shape, index, mode)
        self.shape = self.selection.shape

    @functools.cached_property
    def resolved(self) -> Resolved:
        return Resolved(self.x.shape, self._index, self._mode)

    @functools.cached_property
    def tables(self) -> list[Factor]:
        """The factors with entries. The one with the most chunks is the first."""
        if mask := _dense_mask(self.selection, self._index, self.grids):
            return [mask]
        if self.selection.is_strided:
            return []
        groups = separate_entries(self.resolved, self.x.shape)
        factors = (LookupFactor(entries, self.grids) for entries in groups)
        return sorted(factors, key=lambda factor: -factor.chunk_count)

    @functools.cached_property
    def slices(self) -> list[SliceFactor]:
        taken = {axis for factor in self.tables for axis in factor.axes}
        result_axes = {axis: i for i, (axis, _) in enumerate(self.selection.walks)}
        return [
            SliceFactor(axis, result_axes.get(axis), positions, self.grids[axis])
            for axis, positions in enumerate(self.selection.ranges())
            if axis not in taken and 0 not in self.shape
        ]

    @property
    def chunk_count(self) -> int:
        factors: list[Factor] = [*self.tables, *self.slices]
        return 0 if 0 in self.shape else math.prod(factor.chunk_count for factor in factors)

    def __str__(self) -> str:
        total = math.prod(grid.chunk_count for grid in self.grids)
        return f"result:  {self.shape}\nread:    {self.chunk_count} of {total} chunks"

    def run(self, fetch: Fetch, step_bytes: int, fill: Any) -> NDArray[Any]:
        fill = as_fill(fill, self.x.dtype) if self.selection.reads_fill else None
        if self._is_one_box():
            box = tuple(as_slice(factor.positions) for factor in self.slices)
            return np.asarray(self.x[(*box, ...)], self.x.dtype, order="C").reshape(self.shape)
        result = np.empty(self.shape, self.x.dtype)
        if fill is not None:
            _core.set(result, ..., fill)
        if not self.chunk_count:
            return result
        factors: list[Factor] = [*self.tables, *self.slices]
        target = _arranged(result, factors)
        for batches in steps_of(factors, step_bytes // max(result.itemsize, 1)):
            _core.set(target, self._places(batches), fetch(factors, batches), unique=True)
        return result

    def _is_one_box(self) -> bool:
        """True if the library's own result is the whole result."""
        is_plain = all(f.positions.step > 0 and not f.is_sparse for f in self.slices)
        return is_plain and not self.tables and 0 not in self.shape

    def _places(self, batches: Sequence[Batch]) -> tuple[Any, ...]:
        entries, walks = [], []
        for number, batch in enumerate(batches):
            later = len(self.tables) - number - 1
            count = len(self.tables[number].table_axes) if later >= 0 else 0
            entries += [spread(place, later) for place in batch.places[:count]]
            walks += [spread(place, later) for place in batch.places[count:]]
        return (*entries, *walks)


def _dense_mask(selection: Selection, index: Any, grids: Sequence[ChunkGrid]) -> MaskFactor | None:
    if not selection.has_lone_mask:
        return None
    items = zip(index if isinstance(index, tuple) else (index,), selection.first_axes, strict=False)
    for item, axis in items:
        if getattr(item, "ndim", 0) == 0:
            continue
        mask = np.asarray(item)
        axes = range(axis, axis + mask.ndim)
        chunks = math.prod(grids[axis].chunk_count for axis in axes)
        if np.count_nonzero(mask) >= max(_FEW_TRUE, _FEW_TRUE_IN_CHUNK * chunks):
            return MaskFactor(mask, axes, selection.table_begin, grids)
    return None


def _arranged(result: NDArray[Any], factors: Sequence[Factor]) -> NDArray[Any]:
    """A view with the axes of the factors' entries, and then those of their walks."""
    wanted = [axis for factor in factors for axis in factor.table_axes]
    wanted += [axis for factor in factors for axis in factor.walk_axes]
    kept = [axis for axis in wanted if axis is not None]
    others = [axis for axis in range(result.ndim) if axis not in kept]
    view = result.transpose(*kept, *others)
    return view[(*(None if axis is None else slice(None) for axis in wanted), *[0] * len(others))]
