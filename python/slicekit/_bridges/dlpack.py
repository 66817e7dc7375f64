"""Arrays of any library that speaks DLPack."""

import sys
from typing import Any, NamedTuple

import numpy as np

_IMMUTABLE_LIBRARIES = {"jax", "jaxlib", "tensorflow"}

# A capsule from before DLPack 1.0 cannot say whether it may be written, so only these are trusted.
_MUTABLE_LIBRARIES = {"cupy", "mindspore", "mxnet", "numpy", "oneflow", "paddle", "torch", "warp"}

_ON_CUDA = (2, 13)  # DLPack's device types for plain and for managed memory.


class Traits(NamedTuple):
    is_torch: bool
    is_plain_torch: bool
    is_immutable: bool
    is_known_mutable: bool
    is_jax_tracer: bool


def traits_of(cls: type) -> Traits:
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    is_torch = torch is not None and issubclass(cls, torch.Tensor)
    libraries = set(map(library_of, cls.__mro__))
    return Traits(
        is_torch=is_torch,
        is_plain_torch=torch is not None and cls in (torch.Tensor, torch.nn.Parameter),
        is_immutable=bool(libraries & _IMMUTABLE_LIBRARIES),
        is_known_mutable=bool(libraries & _MUTABLE_LIBRARIES),
        is_jax_tracer=jax is not None and issubclass(cls, jax.core.Tracer),
    )


def export(array: Any) -> object:
    if library_of(type(array)) == "jaxlib" and len(array.sharding.device_set) > 1:
        raise TypeError("arrays that are distributed over several devices are not supported")
    # Naming the library's own stream spares a wait. Stream 0 is forbidden here; 1 means the same.
    options = (
        {"stream": current_stream(array) or 1} if array.__dlpack_device__()[0] in _ON_CUDA else {}
    )
    try:
        return array.__dlpack__(max_version=(1, 3), **options)
    except TypeError:  # The standard's way to find a producer from before DLPack 1.0.
        return array.__dlpack__(**options)


def current_stream(array: Any) -> int:
    """The CUDA stream of the array's library, or 0 for the default one if it shows none."""
    if traits_of(type(array)).is_torch:
        return int(sys.modules["torch"].cuda.current_stream(array.device).cuda_stream)
    if library_of(type(array)) == "cupy":
        return int(sys.modules["cupy"].cuda.get_current_stream(array.device.id).ptr)
    return 0


def empty_like(like: Any, shape: tuple[int, ...]) -> Any:
    """A result on a GPU from the library's own allocator, or None if it offers none."""
    if traits_of(type(like)).is_torch:
        return like.new_empty(shape)
    if library_of(type(like)) == "cupy":
        with like.device:
            return sys.modules["cupy"].empty(shape, like.dtype)
    return None


def import_like(result: Any, like: Any) -> Any:
    """`result` as an array of `like`'s library, or of NumPy's if that cannot import one."""
    if traits_of(type(like)).is_torch:
        return sys.modules["torch"].from_dlpack(result)
    if library_of(type(like)) in ("jax", "jaxlib"):
        with sys.modules["jax"].enable_x64(True):
            return _as_weak_as(like, like.__array_namespace__().from_dlpack(result))
    if hasattr(like, "__array_namespace__"):
        return like.__array_namespace__().from_dlpack(result)
    library = sys.modules.get(library_of(type(like)))
    return getattr(library, "from_dlpack", np.from_dlpack)(result)


def import_bytes(data: Any, shape: tuple[int, ...], dtype: Any, like: Any) -> Any:
    """The same for a library of immutable arrays, which takes them from NumPy."""
    array = data.view(dtype).reshape(shape)
    if library_of(type(like)) == "tensorflow":
        return sys.modules["tensorflow"].convert_to_tensor(array)
    jax = sys.modules["jax"]
    with jax.enable_x64(True):
        return _as_weak_as(like, jax.device_put(array, like.device if like.committed else None))


def _as_weak_as(like: Any, result: Any) -> Any:
    """A JAX array that was made from Python's numbers gives way to other types, as do its parts."""
    if not like.weak_type:
        return result
    convert = sys.modules["jax"].lax.convert_element_type_p
    return convert.bind(result, new_dtype=result.dtype, weak_type=True, sharding=None)


def library_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]
