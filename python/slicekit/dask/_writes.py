"""`updated` on a Dask array. Each chunk applies, in order, the writes that fall in it."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from dask.array.core import broadcast_to
from dask.array.wrap import zeros
from dask.base import tokenize
from numpy.typing import NDArray

from slicekit import _core
from slicekit._boxes import Lookup, Resolved, as_slice
from slicekit._chunks import PIECE_MODE, Entries, by_chunk, index_of
from slicekit._fallbacks.objects import is_dask_array
from slicekit._fallbacks.sides import on_target_side
from slicekit._parts import Part
from slicekit._selections import select
from slicekit.dask import _masks, _routing
from slicekit.dask._arrays import as_dask, as_result, refuse_unfit_chunks
from slicekit.dask._gather import gather
from slicekit.dask._graphs import array_of, shape_of
from slicekit.dask._grid import spans_of
from slicekit.dask._indices import CheckedIndex, described, is_lazy, settled
from slicekit.dask._parts import values_of
from slicekit.dask._tables import Table


def updated(
    x: Any,
    index: object,
    value: Any,
    *,
    reduce: Any = None,
    mode: Any = "raise",
    unique: bool = False,
    deterministic: bool = False,
    include_self: bool = True,
) -> Any:
    """Return `slicekit.updated` of a Dask array, as another.

    Args:
        x: A Dask array. Its lengths may be unknown where they may be for `slicekit.dask.get`.
        index: As for `slicekit.updated`. It is checked at once, but the Dask arrays in it stay on
            the workers, so a fault in their values is raised when the result is computed.
        value: An array, a number, another Dask array, or a `part` of any array. A length that
            is unknown, in it or in the selection, is checked when the result is computed.
        reduce: None to replace the elements, or "add", "mul", "min", "max" or "mean".
        mode: As for `slicekit.updated`.
        unique: A promise that no target is repeated.
        deterministic: As for `slicekit.updated`.
        include_self: As for `slicekit.updated`.

    Returns:
        A Dask array, which is not yet computed. It has x's chunks, without any that are empty.

    Raises:
        IndexError: A position is out of range, or the index is not valid for x's shape.
        ValueError: The index needs a length that is not known, the value does not broadcast, or
            an option is unknown.
        TypeError: The value is reduced into a lower kind, such as floats into integers, or the
            chunks of an array are masked arrays or hold objects.

    Example:
        >>> import dask.array as da
        >>> sk.dask.updated(da.arange(5, chunks=2), [4, 4], 10, reduce="add").compute()
        array([ 0,  1,  2,  3, 24])
        >>> x = da.arange(5, chunks=2)
        >>> sk.dask.updated(x, x > 2, 2 * sk.dask.get(x, x > 2)).compute()
        array([0, 1, 2, 6, 8])
    """
    x, index = as_dask(x), settled(index)
    _core._option_numbers(reduce, mode)
    options = {"reduce": reduce, "unique": unique, "include_self": include_self}
    if isinstance(value, Part):
        apply = functools.partial(_updated, x, index, values_of(value, reduce), mode, options)
        return as_result(on_target_side(x, described(index), {"mode": mode}, apply))
    return as_result(_updated(x, index, value, mode, options))


def _updated(x: Any, index: Any, value: Any, mode: Any, options: dict[str, Any]) -> Any:
    value = _converted(value, x, described(index), options["reduce"])
    if not is_lazy(index) and None not in shape_of(x) + shape_of(value):
        return _split_here(x, index, value, mode, functools.partial(_core.updated, **options))
    checked = CheckedIndex(x, index, mode, shape_of(value))
    if checked.lone_mask or not checked.lookups:
        return _masks.write(x, checked, as_dask(value), options)
    return _routing.write(Table(x, checked), as_dask(value), options)


def _split_here(x: Any, index: Any, value: Any, mode: Any, write: Callable[..., Any]) -> Any:
    is_single = not is_dask_array(value)
    resolved = Resolved(x.shape, index, mode, value.shape)
    targets = _Targets(x, resolved) if 0 not in resolved.shape else None
    if targets is None or not targets.has_any:
        return x.copy()
    return _written(x, targets, value if is_single else targets.arranged(value), write)


def embed(value: Part, shape: Any, index: object, *, reduce: Any = None, **options: Any) -> Any:
    """`slicekit.embed` of a part of a Dask array."""
    refuse_unfit_chunks(value.x)
    x, index = zeros(shape, dtype=value.dtype), settled(index)
    if reduce not in (None, "add"):
        return updated(x, index, value, reduce=reduce, include_self=False, **options)
    # The only value of a target is moved there, so its type needs no sum, and -0.0 keeps its sign.
    outline = described(index)
    selected = functools.partial(select, x.shape, outline, options.get("mode", "raise"))
    adds = not options.get("unique") and on_target_side(x, outline, options, selected).may_repeat
    return updated(x, index, value, reduce="add" if adds else None, **options)


def _converted(value: Any, x: Any, index: object, reduce: Any) -> Any:
    """A Dask array, or a single value that each task can carry."""
    if is_dask_array(value):
        value = as_dask(value)
        _core._value(np.empty(0, value.dtype), x.dtype, reduce, True)
        return value
    value = value if reduce else _core._assigned(value, x.dtype, shape_of(x), index)
    # It is a copy, which keeps later changes to the caller's array out of the graph.
    array = _core._value(value, x.dtype, reduce, False)
    return as_dask(array) if array.ndim else array


class _Targets:
    """The selected elements, split by the chunks of x."""

    def __init__(self, x: Any, resolved: Resolved) -> None:
        self.resolved, self.entries = resolved, Entries(resolved, resolved.lookups)
        chunks = [x.chunks[axis] for axis in self.entries.axes]
        self.pieces = list(by_chunk(self.entries.lookups, chunks, resolved.mode)) if chunks else []
        self.spans = {axis: spans_of(p, x.chunks[axis]) for axis, p in resolved.ranges.items()}
        self.has_any = bool(self.pieces or not chunks)

    def __iter__(self) -> Iterator[tuple[tuple[int, ...], tuple[Any, ...], tuple[int, ...]]]:
        """Each chunk that is written, the index into it, and its chunk of the arranged value."""
        axes = [*self.entries.axes, *self.spans]
        choices: list[Any] = [self.pieces] * bool(self.pieces) + list(self.spans.values())
        for numbers in itertools.product(*(range(len(choice)) for choice in choices)):
            spans = [choice[number] for choice, number in zip(choices, numbers, strict=True)]
            place, lookups, _ = spans.pop(0) if self.pieces else ((), (), ())
            place += tuple(span.chunk for span in spans)
            index = (*index_of(lookups), *(as_slice(span.positions) for span in spans))
            order = np.argsort(axes).tolist()
            yield tuple(place[i] for i in order), tuple(index[i] for i in order), numbers

    def arranged(self, value: Any) -> Any:
        """With a chunk for each piece on its first axis, if there are any, and then the ranges."""
        shape, result_axes = self.resolved.shape, self.resolved.result_axes
        # One more axis keeps a lone element from becoming a scalar, which cannot be indexed.
        value = broadcast_to(value[(None, *[0] * (value.ndim - len(shape)))], (1, *shape))
        order = self.entries.result_axes + [result_axes[a] for a in self.spans if a in result_axes]
        unit_axes = [axis for axis in range(len(shape)) if axis not in order]
        value = value.transpose(0, *(1 + axis for axis in unit_axes + order))
        value = value[(slice(None), *[0] * len(unit_axes))]
        value = self._by_piece(value) if self.pieces else value
        sides = [slice(None) if axis in result_axes else None for axis in self.spans]
        value = value[(slice(None), *sides)]
        value = value if self.pieces else value[0]
        lengths = [tuple(len(span.positions) for span in spans) for spans in self.spans.values()]
        return value.rechunk((*value.chunks[: bool(self.pieces)], *lengths))

    def _by_piece(self, value: Any) -> Any:
        table, parts = self.entries.table_shape, []
        for entries, *windows in (piece.places for piece in self.pieces):
            parts.append([*map(Lookup, np.unravel_index(entries.starts, table or (1,))), *windows])
        lengths = tuple(math.prod(piece.shape) for piece in self.pieces)
        return gather(value[0] if table else value, parts, [lengths], "raise")


def _written(x: Any, targets: _Targets, value: Any, write: Callable[..., Any]) -> Any:
    is_single, changes = not is_dask_array(value), list(targets)
    name = "slicekit-updated-" + tokenize(x, changes, value, write)
    tasks: dict[Any, Any] = {(name, *place): (x.name, *place) for place in np.ndindex(x.numblocks)}
    for place, index, value_place in changes:
        if is_single:
            task = (
                functools.partial(write, index=index, value=value, mode=PIECE_MODE),
                (x.name, *place),
            )
        else:
            write_part = functools.partial(_write_part, write, index, bool(targets.pieces))
            task = (write_part, (x.name, *place), (value.name, *value_place))  # type: ignore[assignment]
        tasks[(name, *place)] = task
    return array_of(name, tasks, x.chunks, x.dtype, [x] if is_single else [x, value])


def _write_part(
    write: Callable[..., Any], index: Any, has_boxes: bool, chunk: Any, value: NDArray[Any]
) -> Any:
    if has_boxes:
        # Windows and slices each give the selection an axis, in the order of the chunk's.
        items = [item for item in index if not isinstance(item, np.ndarray)]
        sizes = [item.size for item in items if not isinstance(item, slice)]
        value = value.reshape(-1, *sizes, *value.shape[1:])
        order = np.argsort([isinstance(item, slice) for item in items], kind="stable")
        value = value.transpose(0, *(1 + np.argsort(order)))
        value = np.moveaxis(value, 0, select(chunk.shape, index, PIECE_MODE).table_begin)
    return write(chunk, index, value, mode=PIECE_MODE)
