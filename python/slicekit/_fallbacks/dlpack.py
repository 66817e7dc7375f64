"""Arrays of any library that speaks DLPack."""

import sys
from typing import Any, NamedTuple

import numpy as np

from slicekit._fallbacks.gpus import as_weak_as, current_stream, gpu_library_of, gpu_of

_IMMUTABLE_LIBRARIES = {"jax", "jaxlib", "tensorflow"}

# A capsule from before DLPack 1.0 cannot say whether it may be written, so only these are trusted.
_MUTABLE_LIBRARIES = {"cupy", "mindspore", "mxnet", "numpy", "oneflow", "paddle", "torch", "warp"}


class Traits(NamedTuple):
    is_torch: bool
    is_plain_torch: bool
    is_immutable: bool
    is_known_mutable: bool
    is_jax_tracer: bool
    has_stream: bool
    has_allocator: bool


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
        has_stream=gpu_library_of(cls) in ("torch", "cupy"),
        has_allocator=gpu_library_of(cls) is not None,
    )


def export(array: Any) -> object:
    if library_of(type(array)) == "jaxlib" and len(array.sharding.device_set) > 1:
        raise TypeError("arrays that are distributed over several devices are not supported")
    # Naming the library's own stream spares a wait. Stream 0 is forbidden here; 1 means the same.
    gpu = gpu_of(array)
    options = {} if gpu is None else {"stream": current_stream(type(array), gpu) or 1}
    try:
        return array.__dlpack__(max_version=(1, 3), **options)
    except TypeError:  # The standard's way to find a producer from before DLPack 1.0.
        return array.__dlpack__(**options)


def import_like(result: Any, like: Any) -> Any:
    """`result` as an array of `like`'s library, or of NumPy's if that cannot import one."""
    if traits_of(type(like)).is_torch:
        return sys.modules["torch"].from_dlpack(result)
    if library_of(type(like)) in ("jax", "jaxlib"):
        with sys.modules["jax"].enable_x64(True):
            return as_weak_as(like, like.__array_namespace__().from_dlpack(result))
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
        return as_weak_as(like, jax.device_put(array, like.device if like.committed else None))


def library_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]
