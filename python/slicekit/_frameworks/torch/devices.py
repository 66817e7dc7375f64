"""What differs for tensors on a GPU: where constants are kept, and which calls must wait."""

from collections.abc import Sequence
from typing import Any

import torch

from slicekit import _core
from slicekit._fallbacks import gpus, tensors
from slicekit._fallbacks.ndarrays import dtype_named
from slicekit._frameworks.shared.arguments import is_mask, known
from slicekit._frameworks.shared.encoding import EncodedIndex, has_steps_or_lengths


def copied_on_gpu(array: Any, gpu: int) -> Any:
    """Another library's array as a tensor. The engine orders the two libraries' streams."""
    if tensors.is_watched():
        raise TypeError(
            f"a {type(array).__name__} on a GPU cannot become a constant of what PyTorch is "
            "tracing; convert it beforehand with torch.from_dlpack"
        )
    copy = gpus.empty_tensor(gpu, tuple(array.shape), dtype_named(array.dtype).name)
    _core.set(copy, ..., array)
    return copy


def stays_on_host(x: Any, reduce: Any) -> bool:
    """A kernel takes a single value from the host, which spares a copy that would wait.

    PyTorch's own operations do not, and batches and the gradients that are not linear use those.
    """
    return bool(x.is_cuda) and reduce in (None, "add") and not tensors.is_inside_transform()


def constant_for(array: Any, x: Any, reduce: Any) -> Any:
    """A new NumPy array as a value for x. A CUDA graph can hold a fill, but no host memory."""
    if array.ndim or not x.is_cuda:
        return tensors.from_numpy(array).to(x.device)
    if stays_on_host(x, reduce) and not tensors.is_watched():
        return tensors.from_numpy(array)
    return filled(array, x.device)


def filled(scalar: Any, device: Any) -> Any:
    """A tensor with the very bits of a NumPy array that has no axes."""
    dtype = getattr(torch, scalar.dtype.name)
    if dtype == torch.bool or dtype.is_complex:
        return torch.full((), scalar.item(), dtype=dtype, device=device)
    bits = scalar.view(f"i{scalar.itemsize}")
    words = torch.full((), bits.item(), dtype=getattr(torch, bits.dtype.name), device=device)
    return words if words.dtype == dtype else words.view(dtype)


def is_capturable(encoded: EncodedIndex, operands: Sequence[Any], written: Any) -> bool:
    """True if the call never waits for the GPU. `written` is its value, or None for a read."""
    if not all(tensor is None or tensor.is_cuda for tensor in (*operands, *encoded.arrays)):
        return False
    # The offsets of segments, and the steps and lengths of windows, are checked in every mode.
    if any(encoded.are_offsets) or has_steps_or_lengths(encoded.pattern):
        return False
    if not any(map(is_mask, encoded.arrays)):
        return encoded.mode != "raise" or not encoded.arrays
    # A mask is counted, unless it is alone and every element gets the same value.
    is_alone = len(encoded.arrays) == 1 and not {"True", "False", "#+#"} & set(encoded.tokens)
    is_one_value = written is not None and set(known(written.shape)) <= {1}
    return is_alone and is_one_value and encoded.arrays[0].ndim > 0


def checked_mode(mode: str, arrays: Sequence[Any]) -> Any:
    """The mode for the gradient of a call that has accepted these index arrays.

    "wrap" means the same as "raise" for each index that this accepts, and does not wait for a GPU.
    The exception is a uint64 of 2**63 or more, which only "raise" reads as negative.
    """
    waits = mode == "raise" and any(array.is_cuda and not is_mask(array) for array in arrays)
    return "wrap" if waits and all(array.dtype != torch.uint64 for array in arrays) else mode
