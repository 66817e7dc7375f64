"""Cuts one array into chunks like another's, even if only the workers will know their lengths."""

import bisect
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from slicekit.dask._graphs import array_of, sides_of

_MASKED = "slicekit-masked-"


class Cuts(NamedTuple):
    """How one axis is divided into chunks."""

    chunks: tuple[Any, ...]
    lengths: Any = None
    """If `chunks` are unknown, a Dask array with a chunk for each that gives its length."""
    origin: frozenset[str] | None = None
    """An array with this `origin_of`, and as many chunks, is expected to have the same lengths."""


class Fault(NamedTuple):
    """What is raised if an array turns out to have another length than it must."""

    kind: type[Exception]
    message: str
    may_broadcast: bool = True


VALUE_FAULT = Fault(ValueError, "could not broadcast an axis of length {} into one of length {}")
INDEX_FAULT = Fault(IndexError, "index arrays of lengths {} and {} could not be broadcast together")
MASK_FAULT = Fault(IndexError, "a mask's axis of length {} does not match one of length {}", False)


def masked_name(mask: Any, *details: Any) -> str:
    """Names an array that has an entry for each true element in each chunk of `mask`."""
    return f"{_MASKED}{tokenize(mask)}{tokenize(*details)}"


def origin_of(array: Any) -> frozenset[str]:
    """The masks that decided the unknown lengths of an array, as far as its graph tells."""
    seen, waiting, origin = set(), [array.name], set()
    while waiting:
        name = waiting.pop()
        if name.startswith(_MASKED):
            digits = name.removeprefix(_MASKED)
            origin.add(digits[: len(digits) // 2])
        elif name not in seen:
            seen.add(name)
            waiting.extend(map(str, array.dask.dependencies.get(name, ())))
    return frozenset(origin)


def cuts_of(array: Any, axis: int) -> Cuts:
    if not math.isnan(array.shape[axis]):
        return Cuts(array.chunks[axis])
    return _measured(array, axis, functools.partial(np.size, axis=axis), origin_of(array))


def cuts_of_entries(mask: Any) -> Cuts:
    """Of what a mask selects. Only its first axis has several chunks."""
    return _measured(mask, 0, np.count_nonzero, frozenset([tokenize(mask)]))


def _measured(array: Any, axis: int, measure: Callable[..., Any], origin: frozenset[str]) -> Cuts:
    corner = (0,) * array.ndim
    keys = [_key(array.name, corner, axis, i) for i in range(array.numblocks[axis])]
    name = "slicekit-lengths-" + tokenize(array, axis, measure)
    return _lazy_cuts(name, [(measure, key) for key in keys], [array], origin)


def _lazy_cuts(name: str, tasks: list[Any], inputs: list[Any], origin: Any = None) -> Cuts:
    layer = {(name, i): task for i, task in enumerate(tasks)}
    lengths = array_of(name, layer, ((1,) * len(tasks),), np.intp, inputs)
    return Cuts((math.nan,) * len(tasks), lengths, origin)


def shared_cuts(candidates: Sequence[Cuts]) -> Cuts:
    """For arrays of unknown lengths that broadcast together, so that any of them may have one."""
    first = candidates[0]
    if first.origin and all(_is_alike(cuts, first) for cuts in candidates):
        return first
    if len(candidates) == 1:
        return first._replace(origin=None)
    inputs = [cuts.lengths for cuts in candidates]
    count = max(len(cuts.chunks) for cuts in candidates)
    every_length = [_lengths(cuts) for cuts in candidates]
    tasks = [(functools.partial(_even_length, i, count), every_length) for i in range(count)]
    return _lazy_cuts("slicekit-lengths-" + tokenize(inputs), tasks, inputs)


def _even_length(number: int, count: int, every_length: list[list[int]]) -> int:
    total = next((total for total in map(sum, every_length) if total != 1), 1)
    return len(even_share(total, number, count))


def even_share(total: int, number: int, count: int) -> range:
    return range(total * number // count, total * (number + 1) // count)


def _is_alike(one: Cuts, other: Cuts) -> bool:
    return (len(one.chunks), one.origin) == (len(other.chunks), other.origin)


def _lengths(cuts: Cuts) -> list[Any]:
    """As an argument of a task."""
    return list(cuts.chunks) if cuts.lengths is None else list(cuts.lengths.__dask_keys__())


def fitted(array: Any, axis: int, cuts: Cuts, fault: Fault = VALUE_FAULT) -> Any:
    """The same elements, cut in that way along one axis."""
    own = cuts_of(array, axis)
    if own.lengths is None and cuts.lengths is None:
        return recut(array, axis, cuts.chunks)
    name = "slicekit-fitted-" + tokenize(array, axis, cuts.chunks, cuts.lengths, fault)
    inputs = [array, *(side.lengths for side in (own, cuts) if side.lengths is not None)]
    tasks: dict[Any, Any]
    if own.lengths is not None and _is_alike(own, cuts):
        check, lengths = functools.partial(_checked, axis, fault), _lengths(cuts)
        tasks = {
            (name, *place): (check, (array.name, *place), lengths[place[axis]])
            for place in np.ndindex(array.numblocks)
        }
    else:
        # Any chunk may turn out to overlap any other, so there is a task for each pair.
        edges = (f"{name}-edges", 0)
        sources = [
            [(i, (functools.partial(_overlap, axis, i, j), edges)) for i in range(len(own.chunks))]
            for j in range(len(cuts.chunks))
        ]
        tasks = _joining_tasks(name, array, axis, sources)
        tasks[edges] = (functools.partial(_edges, fault), _lengths(own), _lengths(cuts))
    return array_of(name, tasks, _replaced(array.chunks, axis, cuts.chunks), array.dtype, inputs)


def _checked(axis: int, fault: Fault, chunk: NDArray[Any], length: int) -> NDArray[Any]:
    if chunk.shape[axis] != length:
        raise fault.kind(
            f"chunks of unknown lengths were expected to match, but have {chunk.shape[axis]} and "
            f"{length} elements; if the totals agree, call compute_chunk_sizes() first"
        )
    return chunk


def _edges(fault: Fault, own: list[int], wanted: list[int]) -> tuple[list[slice], list[slice]]:
    if sum(own) != sum(wanted) and not (fault.may_broadcast and sum(own) == 1):
        raise fault.kind(fault.message.format(sum(own), sum(wanted)))
    return sides_of(own), sides_of(wanted)


def _overlap(axis: int, source: int, target: int, edges: Any, chunk: NDArray[Any]) -> Any:
    own, wanted = edges[0][source], edges[1][target]
    if edges[0][-1].stop == 1:
        return chunk.repeat(wanted.stop - wanted.start, axis)
    return _part(axis, own, wanted, chunk)


def _part(axis: int, own: slice, wanted: slice, chunk: NDArray[Any]) -> Any:
    """A copy, because a view would keep all of the chunk in memory."""
    side = slice(max(wanted.start - own.start, 0), max(wanted.stop - own.start, 0))
    return chunk[(*[slice(None)] * axis, side)].copy()


def recut(array: Any, axis: int, lengths: tuple[int, ...]) -> Any:
    """`fitted`, where the lengths on both sides are known."""
    if array.chunks[axis] == lengths:
        return array
    sides = sides_of(array.chunks[axis])
    starts, sources = [side.start for side in sides], []
    for wanted in sides_of(lengths):
        first = bisect.bisect_right(starts, wanted.start) - 1
        numbers = range(first, max(bisect.bisect_left(starts, wanted.stop), first + 1))
        sources.append([(i, (functools.partial(_part, axis, sides[i], wanted),)) for i in numbers])
    return _joined(array, axis, sources, lengths)


def merged(array: Any, axis: int, most: int | None = None) -> Any:
    """With one chunk along the axis, or one for each run of `most` chunks."""
    numbers = range(array.numblocks[axis])
    if len(numbers) == 1:
        return array
    groups = [numbers[i : i + most] for i in numbers[::most]] if most else [numbers]
    lengths = tuple(sum(array.chunks[axis][i] for i in group) for group in groups)
    return _joined(array, axis, [[(i, ()) for i in group] for group in groups], lengths)


def _joined(array: Any, axis: int, sources: Any, lengths: tuple[Any, ...]) -> Any:
    name = "slicekit-recut-" + tokenize(array, axis, lengths)
    tasks = _joining_tasks(name, array, axis, sources)
    return array_of(name, tasks, _replaced(array.chunks, axis, lengths), array.dtype, [array])


def _joining_tasks(name: str, array: Any, axis: int, sources: Any) -> dict[Any, Any]:
    """For each new chunk, `sources` has old chunks, each with the start of a task that trims it."""
    join = functools.partial(np.concatenate, axis=axis, dtype=array.dtype)
    tasks: dict[Any, Any] = {}
    for place in np.ndindex(_replaced(array.numblocks, axis, len(sources))):
        own = sources[place[axis]]
        parts = [_key(array.name, place, axis, number) for number, _ in own]
        for i, (_, trim) in enumerate(own):
            if trim:
                key = (name, *place) if len(own) == 1 else (f"{name}-part", *place, i)
                tasks[key], parts[i] = (*trim, parts[i]), key
        tasks.setdefault((name, *place), (join, parts))
    return tasks


def refined(every_chunks: Sequence[Sequence[int]]) -> tuple[int, ...]:
    """The chunks that have every edge of several ways to cut one axis."""
    edges = sorted({0, *(edge for own in every_chunks for edge in itertools.accumulate(own))})
    return tuple(np.diff(edges).tolist()) or (0,)


def _key(name: str, place: tuple[int, ...], axis: int, number: int) -> tuple[Any, ...]:
    return (name, *_replaced(place, axis, number))


def _replaced(items: tuple[Any, ...], axis: int, item: Any) -> tuple[Any, ...]:
    return (*items[:axis], item, *items[axis + 1 :])
