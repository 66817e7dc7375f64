"""The streams and allocators of the libraries that have arrays on a GPU. None is imported here."""

import functools
import sys
from typing import Any

_ON_CUDA = (2, 13)  # DLPack's device types for plain and for managed memory.


@functools.cache
def gpu_library_of(cls: type) -> str | None:
    """The library of an array's class, if it is one whose allocator is known."""
    names = {"torch": "torch", "cupy": "cupy", "jax": "jax", "jaxlib": "jax"}
    packages = (base.__module__.partition(".")[0] for base in cls.__mro__)
    return next((names[package] for package in packages if package in names), None)


def gpu_of(array: Any) -> int | None:
    """None for what is on the host, or is no array."""
    # Arrow's method raises for the types that it cannot export.
    if not hasattr(array, "__dlpack_device__") or hasattr(array, "__arrow_c_array__"):
        return None
    kind, ordinal = array.__dlpack_device__()
    return int(ordinal) if kind in _ON_CUDA else None


def current_stream(cls: type, gpu: int) -> int:
    """0 is the default stream, which also stands for one that the library does not show."""
    library = gpu_library_of(cls)
    if library == "torch":
        return int(sys.modules["torch"].cuda.current_stream(gpu).cuda_stream)
    return int(sys.modules["cupy"].cuda.get_current_stream(gpu).ptr) if library == "cupy" else 0


def empty(
    cls: type, like: Any, gpu: int, shape: tuple[int, ...], dtype: str | None
) -> tuple[Any, int]:
    """A new array and its address. It may be written on the library's current stream."""
    library = gpu_library_of(cls)
    if library == "torch":
        tensor = empty_tensor(gpu, shape, str(dtype))
        return tensor, tensor.data_ptr()
    if library == "cupy":
        cupy = sys.modules["cupy"]
        with cupy.cuda.Device(gpu):
            array = cupy.empty(shape, dtype or like.dtype)
        return array, array.data.ptr
    array = _empty_in_jax(like, shape, dtype or like.dtype)
    return array, array.unsafe_buffer_pointer()


def empty_tensor(gpu: int, shape: tuple[int, ...], dtype: str) -> Any:
    torch = sys.modules["torch"]
    with torch._C._DisableFuncTorch():  # A transform would wrap it.
        return torch.empty(shape, dtype=getattr(torch, dtype), device=torch.device("cuda", gpu))


def _empty_in_jax(like: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    """JAX reuses memory in the order of a stream that it does not show, so this waits for that."""
    jax = sys.modules["jax"]
    with jax.ensure_compile_time_eval(), jax.enable_x64(True), jax.default_device(like.device):
        array = jax.numpy.empty(shape, dtype, device=like.device if like.committed else None)
        return as_weak_as(like, array).block_until_ready()


def as_weak_as(like: Any, result: Any) -> Any:
    """A JAX array that was made from Python's numbers gives way to other types, as do its parts."""
    if not like.weak_type:
        return result
    convert = sys.modules["jax"].lax.convert_element_type_p
    return convert.bind(result, new_dtype=result.dtype, weak_type=True, sharding=None)
