"""Small helpers for Dask's chunks and graphs."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import dask
import numpy as np
from dask.array.core import Array
from dask.highlevelgraph import HighLevelGraph
from dask.utils import parse_bytes


def sides_of(lengths: Sequence[int]) -> list[slice]:
    """Of the chunks along one axis."""
    return [slice(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(lengths)])]


def preferred_bytes() -> int:
    """Of a chunk."""
    return int(parse_bytes(dask.config.get("array.chunk-size")))


def whole_rows(shape: Sequence[int], element_bytes: int) -> tuple[int, ...]:
    """A chunk of Dask's preferred size that is contiguous in C order."""
    room = max(preferred_bytes() // max(element_bytes, 1), 1)
    return tuple(max(min(n, room // math.prod(shape[i + 1 :])), 1) for i, n in enumerate(shape))


def array_of(name: str, tasks: Any, chunks: Any, dtype: Any, inputs: Sequence[Any] = ()) -> Any:
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=inputs)
    return Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def shape_of(array: Any) -> tuple[Any, ...]:
    """The shape as the engine takes it, with None for a length that Dask does not know."""
    return tuple(None if math.isnan(length) else length for length in array.shape)
