"""Parts that the engine cannot read as it writes: lists, stored arrays, and NumPy's own types."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from slicekit import _core
from slicekit._fallbacks import objects
from slicekit._fallbacks.scales import for_product, in_native_order, is_swapped_number, scaled
from slicekit._fallbacks.sides import names_target, on_part_side
from slicekit._parts import Part


@names_target
def set(x: Any, index: Any, value: Part, **options: Any) -> None:
    _core.set(x, index, _simpler(value, options.get("reduce")), **options)


@names_target
def updated(x: Any, index: Any, value: Part, **options: Any) -> Any:
    return _core.updated(x, index, _simpler(value, options.get("reduce")), **options)


@names_target
def embed(value: Part, shape: Any, index: Any, **options: Any) -> Any:
    if objects.is_dask_array(value.x):
        return _dask("_writes").embed(value, shape, index, **options)
    if isinstance(value.x, np.ndarray) and is_swapped_number(value.x.dtype):
        values = read(value)
        native = Part(values.astype(in_native_order(values.dtype)), ..., scale=value.scale)
        return _core.embed(native, shape, index, **options).astype(value.dtype, copy=False)
    return _core.embed(_simpler(value), shape, index, **options)


def read(part: Part, get: Callable[..., Any] = _core.get) -> Any:
    """A part's elements, without its scale."""
    return on_part_side(part, lambda: get(part.x, part.index, mode=part.mode, fill=part.fill))


def in_memory(part: Part) -> Part:
    """The same value, as a part of an array that the engine can borrow."""
    x = part.x
    if objects.is_dask_array(x):
        return Part(read(part).compute(), ..., scale=part.scale)
    if hasattr(x, "_slicekit_file") or objects.is_read_in_part(x):
        return Part(read(part), ..., scale=part.scale)
    if _core._is_array(x):
        return part
    objects.refuse_stored(x)
    return Part(objects.as_ndarray(x), part.index, scale=part.scale, mode=part.mode, fill=part.fill)


def _simpler(part: Part, reduce: Any = None) -> Any:
    """A part that is in memory already has come here to be computed."""
    if str(getattr(part.x, "dtype", "")).startswith("key<"):  # Only JAX can read its random keys.
        return importlib.import_module("slicekit._frameworks.jax.keys").computed(part)
    if not _core._is_array(part.x):
        return in_memory(part)
    values = read(part)
    if part.scale is None:
        return values
    values, dtype = for_product(_core.Tensor(values).to("cpu").numpy(), part.scale, reduce)
    return scaled(values, part.scale, dtype)


def _dask(module: str) -> Any:
    """Dask is loaded by the time that one of its arrays is seen."""
    return importlib.import_module(f"slicekit.dask.{module}")
