"""A part as a Dask array."""

import functools
from typing import Any

import numpy as np
from dask.base import tokenize

from slicekit import _core
from slicekit._fallbacks import parts, scales, sides
from slicekit._fallbacks.ndarrays import refuse_masked
from slicekit._fallbacks.objects import is_dask_array
from slicekit._parts import Part
from slicekit.dask._arrays import as_dask
from slicekit.dask._cuts import cuts_of
from slicekit.dask._graphs import array_of, shape_of
from slicekit.dask._grid import fitted_to
from slicekit.dask._indices import computed, described, is_lazy
from slicekit.dask._reads import selected


def values_of(part: Part, reduce: Any) -> Any:
    # To tell whose fault an error is, the index is resolved again, which must compute nothing.
    outline = Part(part.x, described(part.index), mode=part.mode)
    values, scale = sides.on_part_side(outline, functools.partial(_read, part)), part.scale
    if scale is None:
        return values
    values, dtype = scales.for_product(values, scale, reduce)
    if type(scale) in scales.NUMBERS:
        scaled = functools.partial(scales.scaled, scale=scale, result=dtype)
        return values.map_blocks(scaled, meta=np.empty((0,) * values.ndim, dtype))
    refuse_masked(scale)
    return _scaled(values, as_dask(scale if is_dask_array(scale) else np.array(scale)), dtype)


def _read(part: Part) -> Any:
    """An array that workers cannot be sent, such as an open file or a GPU's, is read here."""
    if is_dask_array(part.x) or (type(part.x) is np.ndarray and is_lazy(part.index)):
        return selected(as_dask(part.x), part.index, part.mode, part.fill)
    values = parts.read(Part(part.x, computed(part.index), mode=part.mode, fill=part.fill))
    return as_dask(_core.Tensor(values).to("cpu").numpy())


def _scaled(values: Any, scale: Any, dtype: np.dtype[Any]) -> Any:
    _core._scaled_type(shape_of(values), complex, shape_of(scale), bool)
    cuts: dict[Any, Any] = {axis: cuts_of(values, axis) for axis in range(values.ndim)}
    scale, key_for = fitted_to(scale, cuts, values.ndim)
    name = "slicekit-scaled-" + tokenize(values, scale, dtype)
    scaled = functools.partial(scales.scaled, result=dtype)
    tasks = {
        (name, *place): (scaled, (values.name, *place), key_for(dict(enumerate(place))))
        for place in np.ndindex(values.numblocks)
    }
    return array_of(name, tasks, values.chunks, dtype, [values, scale])
