"""Indices that may hold Dask arrays, and what the client can know of them without computing."""

from typing import Any

import numpy as np

from slicekit import _core
from slicekit._fallbacks.ndarrays import index_array
from slicekit._fallbacks.objects import is_dask_array
from slicekit._index import Along, Outer, Segments, Window, map_positions
from slicekit._selections import Selection, select
from slicekit.dask._arrays import as_dask, refuse_unfit_chunks
from slicekit.dask._graphs import shape_of


def leaves_of(index: Any) -> list[Any]:
    leaves: list[Any] = []
    map_positions(leaves.append, index)
    return leaves


def is_lazy(index: Any) -> bool:
    return any(map(is_dask_array, leaves_of(index)))


def computed(index: Any) -> Any:
    return map_positions(
        lambda leaf: np.asarray(leaf.compute()) if is_dask_array(leaf) else leaf, index
    )


def settled(index: Any) -> Any:
    """A Dask bool with no axes is computed, because the shape of the result depends on it."""

    def settle(leaf: Any) -> Any:
        is_flag = is_dask_array(leaf) and leaf.ndim == 0 and leaf.dtype == bool
        return computed(leaf) if is_flag else leaf

    return map_positions(settle, index)


def described(index: Any) -> Any:
    """With a `Spec` for each Dask array, so that the engine can check all but their values."""

    def describe(leaf: Any) -> Any:
        if not is_dask_array(leaf):
            return leaf
        refuse_unfit_chunks(leaf)
        return _core.Spec(shape_of(leaf), leaf.dtype.newbyteorder("="))

    return map_positions(describe, index)


def is_array(leaf: Any) -> bool:
    """It tells apart the leaves of a `CheckedIndex`."""
    return isinstance(leaf, np.ndarray) or is_dask_array(leaf)


def is_mask(leaf: Any) -> bool:
    return is_array(leaf) and leaf.dtype == bool and leaf.ndim > 0


class CheckedIndex:
    """An index that the engine has checked. Each array in it is NumPy's or a classic Dask array."""

    def __init__(self, x: Any, index: Any, mode: Any, value_shape: Any = None) -> None:
        self.mode = mode
        self.selection: Selection = select(shape_of(x), described(index), mode, value_shape)
        items = map_positions(_standard, index if isinstance(index, tuple) else (index,))
        self.is_outer = any(isinstance(item, Outer) for item in items)
        items = items[0].items if self.is_outer else items
        axes = self.selection.first_axes[::-1][: len(items)][::-1]
        self.items: list[tuple[int, Any]] = list(zip(axes, items, strict=True))
        """Each item, after the first axis of x that it applies to."""
        self.lookups = [(axis, item) for axis, item in self.items if _is_lookup(item)]
        self.flags = [item for item in items if isinstance(item, bool)]
        self._require_known_lengths(x)

    @property
    def lone_mask(self) -> tuple[int, Any] | None:
        """The Dask mask and its first axis, if nothing else decides which entries there are."""
        if len(self.lookups) != 1 or not all(self.flags):
            return None
        item = self.lookups[0][1]
        return self.lookups[0] if is_dask_array(item) and is_mask(item) else None

    def _require_known_lengths(self, x: Any) -> None:
        allowed = {axis for axis, _ in self.selection.walks}
        for axis, item in self.items:
            allowed -= _narrowed_by(item, axis)
        if self.lone_mask:
            first, mask = self.lone_mask
            allowed |= set(range(first, first + mask.ndim))
        for axis, length in enumerate(shape_of(x)):
            if length is None and axis not in allowed:
                raise ValueError(
                    f"the length of axis {axis} is not known, so the index must leave it whole; "
                    "call the array's compute_chunk_sizes() first"
                )


def _standard(leaf: Any) -> Any:
    if is_dask_array(leaf):
        return as_dask(leaf)
    is_integer = isinstance(leaf, np.integer) or (
        hasattr(leaf, "__index__") and not hasattr(leaf, "shape")
    )
    if is_integer or leaf is None or leaf is Ellipsis or isinstance(leaf, slice):
        return leaf
    array = index_array(leaf)
    return bool(array) if array.dtype == bool and array.ndim == 0 else array


def _is_lookup(item: Any) -> bool:
    return is_array(item) or isinstance(item, Window | Along | Segments)


def _narrowed_by(item: Any, axis: int) -> set[int]:
    """The axes that an item steps along without taking them whole, whatever their lengths."""
    if isinstance(item, Along):
        return {i for i, length in enumerate(item.indices.shape) if item.crop or length != 1}
    if isinstance(item, slice):
        is_whole = not item.start and item.stop is None and item.step in (None, 1)
        return set() if is_whole else {axis}
    return {axis} if isinstance(item, Window) else set()
