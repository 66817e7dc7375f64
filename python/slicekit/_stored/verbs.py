"""What the binding calls for an x that `objects.accept_stored` accepts."""

import functools
import importlib
from typing import Any

from slicekit._fallbacks import objects, outputs


def get(x: Any, index: object, *, out: Any = None, mode: Any = "raise", fill: Any = 0) -> Any:
    if objects.is_dask_array(x):
        if out is not None:
            raise TypeError("a Dask array is not computed by get, so there can be no out")
        return importlib.import_module("slicekit.dask").get(x, index, mode=mode, fill=fill)
    if out is not None:
        return outputs.get(x, index, out=out, mode=mode, fill=fill)
    return _library_of(x).get(x, index, mode, fill)


def updated(x: Any, index: object, value: Any, **options: Any) -> Any:
    if not objects.is_dask_array(x):
        objects.refuse_stored(x)
    return importlib.import_module("slicekit.dask").updated(x, index, value, **options)


def explain(x: Any, index: object, *, mode: Any = "raise", **_: Any) -> str:
    if objects.is_dask_array(x):
        result = get(x, index, mode=mode)
        return f"type:    {x.dtype}\nresult:  {result.shape}\nchunks:  {result.npartitions}"
    reading = _library_of(x).explain(x, index, mode)
    return f"type:    {x.dtype}\n{reading}"


def _library_of(x: Any) -> Any:
    return _imported("hdf5" if objects.is_instance(x, "h5py", "Dataset") else "zarr_arrays")


@functools.cache
def _imported(module: str) -> Any:
    return importlib.import_module(f"slicekit._stored.{module}")
