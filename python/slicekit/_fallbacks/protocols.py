"""The parts of Python's and NumPy's protocols that `Tensor` answers through its other methods."""

import operator
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicekit._core import Tensor
from slicekit._fallbacks.ndarrays import is_extension


def elements(sequence: Any) -> Iterator[Any]:
    return map(sequence.__getitem__, range(len(sequence)))


def device_numbers(device: object) -> tuple[int, int]:
    """The kind of a named device, as C++ numbers it, and its ordinal."""
    parts = re.fullmatch(r"(cpu|pinned)|cuda(?::(\d\d?))?", str(device))
    if parts is None:
        raise ValueError(f"device must be 'cpu', 'pinned', 'cuda' or 'cuda:N', but is {device!r}")
    return ("cpu", "pinned", None).index(parts[1]), int(parts[2] or 0)


def _is_on_gpu(tensor: Tensor) -> bool:
    return tensor.device.startswith("cuda")


def _on_host(tensor: Tensor) -> NDArray[Any]:
    return (tensor.detach().to("cpu") if _is_on_gpu(tensor) else tensor).numpy()


def _one_element(tensor: Tensor) -> Any:
    array = _on_host(tensor)
    if array.size != 1:
        raise TypeError(
            f"only a Tensor with one element is a number, but its shape is {array.shape}"
        )
    return array.item()


class _Methods:
    """Its functions become methods of `Tensor`, which is why `self` is one."""

    def __len__(self: Any) -> int:
        if not self.shape:
            raise TypeError("a Tensor with no axes has no length")
        if self.shape[0] is None:
            raise TypeError("the length of this Tensor is known only when the program runs")
        return int(self.shape[0])

    def __iter__(self: Any) -> Iterator[Any]:
        if not self.shape:
            raise TypeError("a Tensor with no axes is not iterable")
        return elements(self)

    def __bool__(self: Any) -> bool:
        return bool(_on_host(self))

    def __index__(self: Any) -> int:
        return operator.index(_one_element(self))

    def __int__(self: Any) -> int:
        return int(_one_element(self))

    def __float__(self: Any) -> float:
        return float(_one_element(self))

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._plain_numpy(), dtype, copy=copy)

    def __dlpack__(self: Any, **options: Any) -> Any:
        if _is_on_gpu(self):
            return self._exchange().__dlpack__(**options)
        if not is_extension(self.dtype):
            return self.numpy().__dlpack__(**options)
        # NumPy exports only its own types, so these go as bits and get their name afterwards.
        capsule = self.numpy().view(f"u{self.dtype.itemsize}").__dlpack__(**options)
        self._relabel(capsule)
        return capsule

    def __dlpack_device__(self: Any) -> Any:
        return (2, int(self.device[5:] or 0)) if _is_on_gpu(self) else (1, 0)

    def __repr__(self: Any) -> str:
        extras = ", requires_grad=True" if self.requires_grad else ""
        extras += "" if self.device == "cpu" else f", device={self.device!r}"
        if self._is_traced:
            return f"Tensor(<traced>, shape={self.shape}, dtype={self.dtype}{extras})"
        values = np.array2string(_on_host(self), separator=", ", prefix="Tensor(")
        return f"Tensor({values}, dtype={self.dtype}{extras})"


def add_to_tensor() -> None:
    for name, method in vars(_Methods).items():
        if callable(method):
            setattr(Tensor, name, method)
