"""Other libraries' objects that NumPy would convert, though not always to what they mean."""

import sys
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from slicekit._fallbacks.dlpack import library_of

_STORAGE_LIBRARIES = {"h5py", "h5netcdf", "netCDF4", "tables", "tensorstore", "zarr"}


def as_ndarray(source: Any) -> NDArray[Any]:
    """`numpy.asanyarray`, unless that would change the values or their type."""
    name = type(source).__name__
    refuse_without_values(source)
    if ".sparse" in f".{type(source).__module__}":
        raise TypeError(f"sparse arrays ({name}) are not supported")
    if len(types := _column_types(source)) > 1:
        raise TypeError(
            f"the columns of this {name} have several types ({', '.join(sorted(types))}), which an "
            "array cannot keep; pass one column, or choose a type with to_numpy()"
        )
    array: NDArray[Any] = np.asanyarray(source)
    if array.dtype == object and array.ndim == 0:
        raise TypeError(f"expected an array, a list or a number, but got a {name}")
    return array


def as_array(operand: Any) -> Any:
    """Something with a shape and a type. What is in storage is not read."""
    has_form = hasattr(operand, "shape") and hasattr(operand, "dtype")
    return operand if has_form else as_ndarray(operand)


def refuse_without_values(source: Any) -> None:
    """For what lacks values that NumPy would make up, or stumble over."""
    if type(source).__module__ == "torch.fx.proxy":
        raise TypeError(
            "torch.fx.symbolic_trace cannot see into slicekit; use torch.export, or call slicekit "
            "inside a function that is marked with torch.fx.wrap"
        )
    if _has_nulls(source) or _has_gaps(source):
        raise TypeError(
            f"this {type(source).__name__} has missing values, which an array cannot keep; fill "
            "them, or pass to_numpy() with a type and a value for them"
        )


def is_instance(source: Any, module: str, name: str) -> bool:
    """A library that has not been imported can have no instances."""
    return module in sys.modules and isinstance(source, getattr(sys.modules[module], name, ()))


def is_dask_array(source: Any) -> bool:
    """Under query planning the two classes differ."""
    return is_instance(source, "dask.array", "Array") or is_instance(
        source, "dask.array.core", "Array"
    )


def is_read_in_part(x: Any) -> bool:
    """True for an array in storage that `get` takes."""
    if is_instance(x, "zarr", "Array"):
        return hasattr(x, "async_array")  # An older Zarr is refused like any other library.
    return is_instance(x, "h5py", "Dataset") or is_dask_array(x)


def accept_stored(x: Any) -> bool:
    """The same, but raises for an array in storage that `get` does not take."""
    if not (is_accepted := is_read_in_part(x)):
        refuse_stored(x)
    return is_accepted


def refuse_stored(x: Any) -> None:
    """For a call that would first read or compute all of such an array."""
    name, library = type(x).__name__, library_of(type(x))
    if is_dask_array(x):
        way = "use slicekit.get or slicekit.updated, which give another Dask array"
    elif is_read_in_part(x):
        way = "slicekit.get reads a part of it, and its own brackets write one"
    elif library == "xarray" and not getattr(getattr(x, "variable", x), "_in_memory", True):
        way = "index it with isel(), or call its load() first"
    elif library != "xarray" and hasattr(type(x), "__dask_graph__"):
        way = "convert it to a Dask array"
    elif any(library_of(base) in _STORAGE_LIBRARIES for base in type(x).__mro__):
        way = "index it with its own brackets, or use slicekit.get on dask.array.from_array(x)"
    else:
        return
    raise TypeError(f"all of this {library} {name} would be read for this call; {way}")


def is_jax_array(source: Any) -> bool:
    return is_instance(source, "jax", "Array")


def has_own_assignment(array: Any, value: Any = None) -> bool:
    """A subclass may convert what is assigned to it, as one with units does, or refuse it.

    Most of those that intercept PyTorch's functions only carry labels along. They have something to
    convert only if the value is of such a class too.
    """
    torch = sys.modules.get("torch")
    # Dynamo traces this with no value, and cannot list the bases of a Parameter.
    if value is not None and _intercepts_functions(array) and _intercepts_functions(value):
        return True
    bases = [np.ndarray] if torch is None else [np.ndarray, torch.Tensor]
    return any(
        isinstance(array, base) and type(array).__setitem__ is not base.__setitem__
        for base in bases
    )


def refuse_own_assignment(array: Any) -> NoReturn:
    plain = "view(numpy.ndarray)" if isinstance(array, np.ndarray) else "as_subclass(torch.Tensor)"
    raise TypeError(
        f"{type(array).__name__} has its own __setitem__, which slicekit would bypass; assign with "
        f"its brackets, or convert the value yourself and pass x.{plain}"
    )


def _intercepts_functions(array: Any) -> bool:
    owners = (base for base in type(array).__mro__ if "__torch_function__" in vars(base))
    return library_of(next(owners, type(None))) not in ("torch", "builtins")


def _column_types(source: Any) -> set[str]:
    if library_of(type(source)) == "pyarrow" and hasattr(source, "schema"):
        return set(map(str, source.schema.types))
    is_table = hasattr(source, "columns") and hasattr(source, "dtypes")
    return set(map(str, source.dtypes)) if is_table else set()


def _has_nulls(source: Any) -> bool:
    nulls = getattr(source, "null_count", 0)
    if library_of(type(source)) == "polars":
        nulls = np.sum(np.asarray(nulls())) if callable(nulls) else 0
    elif library_of(type(source)) == "pyarrow" and hasattr(source, "columns"):
        nulls = sum(column.null_count for column in source.columns)
    return isinstance(nulls, int | np.integer) and bool(nulls > 0)


def _has_gaps(source: Any) -> bool:
    """In pandas, NaN is a value of NumPy's types, and a gap only in the others."""
    if not hasattr(source, "isna"):
        return False
    types = source.dtypes if hasattr(source, "columns") else [getattr(source, "dtype", None)]
    return not all(isinstance(t, np.dtype) for t in types) and bool(np.asarray(source.isna()).any())
