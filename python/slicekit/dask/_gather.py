"""Lookups on the first axes of a Dask array. Only what they select travels between workers."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from slicekit import _core
from slicekit._boxes import Lookup
from slicekit._chunks import PIECE_MODE, by_chunk, flat_shape, index_of
from slicekit.dask._graphs import array_of


def gather(
    x: Any, parts: Sequence[Sequence[Lookup]], chunks: Sequence[Any], mode: Any, fill: Any = None
) -> Any:
    """Each of `parts` has the flat lookups for one chunk along the first axis of the result.

    `chunks` are those of the axes that take the place of the lookups'. Only the first has several.
    """
    name = "slicekit-gather-" + tokenize(x, parts, chunks, mode, fill)
    fill = np.zeros((), x.dtype) if fill is None else fill
    lookup_chunks, other_chunks = x.chunks[: len(parts[0])], x.chunks[len(parts[0]) :]
    inner = [length for (length,) in chunks[1:]]
    tasks: dict[Any, Any] = {}
    for row, lookups in enumerate(parts):
        pieces = list(by_chunk(lookups, lookup_chunks, mode))
        flat = flat_shape(lookups)
        is_full = sum(piece.size for piece in pieces) == math.prod(flat)
        places = [index_of(piece.places) for piece in pieces]
        for other in itertools.product(*(range(len(along)) for along in other_chunks)):
            keys = [(f"{name}-piece", row, *piece.chunk, *other) for piece in pieces]
            for key, piece in zip(keys, pieces, strict=True):
                read = functools.partial(
                    _core.get, index=index_of(piece.lookups), mode=PIECE_MODE, fill=fill
                )
                tasks[key] = (read, (x.name, *piece.chunk, *other))
            rest = tuple(along[i] for along, i in zip(other_chunks, other, strict=True))
            shapes = (*flat, *rest), (chunks[0][row], *inner, *rest)
            join = functools.partial(merge, *shapes, x.dtype, places, None if is_full else fill)
            tasks[(name, row, *[0] * len(inner), *other)] = (join, keys)
    return array_of(name, tasks, (*chunks, *other_chunks), x.dtype, [x])


def merge(
    flat: tuple[int, ...],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    places: Sequence[Any],
    fill: Any,
    pieces: Sequence[NDArray[Any]],
) -> NDArray[Any]:
    result = np.empty(flat, dtype)
    if fill is not None:
        _core.set(result, ..., fill)
    for place, piece in zip(places, pieces, strict=True):
        _core.set(result, place, piece, unique=True)
    return result.reshape(shape)
