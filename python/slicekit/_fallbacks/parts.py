"""Parts that the engine cannot read as it writes: lists, stored arrays, and NumPy's own types."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from slicekit import _core
from slicekit._fallbacks import objects
from slicekit._fallbacks.ndarrays import dtype_named
from slicekit._parts import Part

NUMBERS = (bool, int, float, complex)


def on_part_side(part: Part, work: Callable[[], Any]) -> Any:
    """Runs `work`, and names the part's side in what it finds wrong with the part's index."""
    return _on_side("part", lambda: as_array(part.x).shape, part.index, part.mode, work)


def names_target(verb: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a writing verb name the target's side in its errors, if its value is a part."""
    # A closure would be a frame that Dynamo does not know to skip.
    call = _embed_naming_target if verb.__name__ == "embed" else _write_naming_target
    return functools.update_wrapper(functools.partial(call, verb), verb)


def _write_naming_target(verb: Any, x: Any, index: Any, value: Any, **options: Any) -> Any:
    if not isinstance(value, Part):
        return verb(x, index, value, **options)
    return on_target_side(x, index, options, lambda: verb(x, index, value, **options))


def _embed_naming_target(verb: Any, value: Any, shape: Any, index: Any, **options: Any) -> Any:
    if not isinstance(value, Part):
        return verb(value, shape, index, **options)
    work = functools.partial(verb, value, shape, index, **options)
    return _on_side("target", lambda: shape, index, options.get("mode", "raise"), work)


def on_target_side(x: Any, index: Any, options: dict[str, Any], work: Callable[[], Any]) -> Any:
    return _on_side("target", lambda: as_array(x).shape, index, options.get("mode", "raise"), work)


def _on_side(
    side: str, shape: Callable[[], Any], index: Any, mode: Any, work: Callable[[], Any]
) -> Any:
    """A ValueError may have another cause, so it is the index's only if that has it alone."""
    try:
        return work()
    except (IndexError, ValueError) as error:
        if str(error).startswith(("in the part's index", "in the target's index")):
            raise
        if isinstance(error, ValueError) and str(error) != _fault_in(shape, index, mode):
            raise
        raise type(error)(f"in the {side}'s index: {error}") from None


def _fault_in(shape: Callable[[], Any], index: Any, mode: Any) -> str | None:
    forms = importlib.import_module("slicekit._frameworks.part_forms")
    try:
        forms.selected_shape(shape(), index, mode)
    except (IndexError, ValueError, TypeError, RuntimeError) as error:
        return str(error)
    return None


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
    if isinstance(value.x, np.ndarray) and _is_swapped_number(value.x.dtype):
        values = read(value)
        native = Part(values.astype(_native(values.dtype)), ..., scale=value.scale)
        return _core.embed(native, shape, index, **options).astype(value.dtype, copy=False)
    return _core.embed(_simpler(value), shape, index, **options)


def as_array(operand: Any) -> Any:
    """Something with a shape and a type. What is in storage is not read."""
    has_form = hasattr(operand, "shape") and hasattr(operand, "dtype")
    return operand if has_form else objects.as_ndarray(operand)


def promoted_type(dtype: Any, scale: Any) -> np.dtype[Any] | None:
    """The type of a part of an x of `dtype`, or None if it is x's own."""
    if scale is None or _is_numpys_own(own := _native(dtype_named(dtype))):
        return None
    if type(scale) in NUMBERS:
        scale = _core._value(scale, _core._scale_target(scale, own), "mul", False)
    result: np.dtype[Any] = _core._scaled_type(None, own, None, _type_of(scale))
    return None if result == own else result


def _type_of(scale: Any) -> np.dtype[Any]:
    """A list may hold arrays that NumPy cannot read, because a framework records or traces them."""
    if isinstance(scale, list | tuple) and scale:
        return np.result_type(*{_type_of(element) for element in scale})
    array = np.asarray(scale) if type(scale) in NUMBERS else as_array(scale)
    return _native(dtype_named(array.dtype))


def _native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def for_product(values: Any, scale: Any, reduce: Any) -> tuple[Any, np.dtype[Any]]:
    """A part's elements as `scaled` must get them, and the type of their product.

    A product of narrow floats stays in float32 if it is to be summed.
    """
    dtype = promoted_type(values.dtype, scale) or values.dtype
    native = _native(dtype)
    if reduce in ("add", "mul", "mean") and native != (working := _core._working_type(native)):
        return values.astype(working), working
    return values, dtype


def scaled(values: Any, scale: Any, result: Any) -> Any:
    """NumPy's array of a part's elements, times its scale, in the type `result`."""
    if not _is_numpys_own(values.dtype):
        return _core.updated(np.empty(values.shape, result), ..., Part(values, ..., scale=scale))
    if _is_swapped_number(values.dtype):
        return scaled(values.astype(_native(values.dtype)), scale, _native(result)).astype(result)
    if values.dtype.kind in "SUT":  # NumPy would repeat the text.
        raise TypeError(f"a part of {values.dtype} cannot have a scale: it can only be moved")
    factors = np.asarray(scale)
    _core._scaled_type(values.shape, complex, factors.shape, bool)
    return np.multiply(values, factors, out=np.empty_like(values), casting="same_kind")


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


def _is_swapped_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biufc" and not dtype.isnative


def _is_numpys_own(dtype: np.dtype[Any]) -> bool:
    """True for a type that the engine only moves."""
    return not _core._is_number(dtype)


def _dask(module: str) -> Any:
    """Dask is loaded by the time that one of its arrays is seen."""
    return importlib.import_module(f"slicekit.dask.{module}")
