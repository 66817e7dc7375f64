"""A part as a Dask array."""

import functools
from typing import Any

import dask.array as da
import numpy as np

from slicekit import _core
from slicekit._fallbacks import parts
from slicekit._fallbacks.ndarrays import refuse_masked
from slicekit._parts import Part
from slicekit.dask._graphs import as_dask, computed
from slicekit.dask._reads import get


def values_of(part: Part, reduce: Any) -> Any:
    values, scale = parts.read(part, get if isinstance(part.x, da.Array) else _get_now), part.scale
    if scale is None:
        return values
    values, dtype = parts.for_product(values, scale, reduce)
    meta = np.empty((0,) * values.ndim, dtype)
    if type(scale) in parts.NUMBERS:
        scaled = functools.partial(parts.scaled, scale=scale, result=dtype)
        return da.map_blocks(scaled, values, meta=meta)
    refuse_masked(scale)
    scale = as_dask(scale if isinstance(scale, da.Array) else np.array(scale))
    _core._scaled_type(values.shape, complex, scale.shape, bool)
    scale = da.broadcast_to(scale, values.shape).rechunk(values.chunks)
    return da.map_blocks(functools.partial(parts.scaled, result=dtype), values, scale, meta=meta)


def _get_now(x: Any, index: Any, **options: Any) -> Any:
    return as_dask(_core.Tensor(_core.get(x, computed(index), **options)).to("cpu").numpy())
