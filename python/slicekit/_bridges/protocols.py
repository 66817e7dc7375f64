"""The parts of Python's and NumPy's protocols that `Tensor` answers through its other methods."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slicekit._core import Tensor


def elements(sequence: Any) -> Iterator[Any]:
    return map(sequence.__getitem__, range(len(sequence)))


def _one_element(tensor: Tensor) -> Any:
    array = tensor.numpy()
    if array.size != 1:
        raise TypeError(
            f"only a Tensor with one element is a number, but its shape is {array.shape}"
        )
    return array.item()


class _Methods:
    """Its functions become methods of `Tensor`, which is why `self` is one."""

    def to(self: Any, device: str) -> Any:
        """Return the tensor on `device`, which can only be "cpu"."""
        if device in ("cuda", "pinned"):
            raise RuntimeError(f"cannot move a Tensor to {device!r}: slicekit has no CUDA support")
        if device != "cpu":
            raise ValueError(f"device must be 'cpu', 'cuda' or 'pinned', but is {device!r}")
        return self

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
        return bool(self.numpy())

    def __index__(self: Any) -> int:
        return operator.index(_one_element(self))

    def __int__(self: Any) -> int:
        return int(_one_element(self))

    def __float__(self: Any) -> float:
        return float(_one_element(self))

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._plain_numpy(), dtype, copy=copy)

    def __dlpack__(self: Any, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self: Any) -> Any:
        return self.numpy().__dlpack_device__()

    def __repr__(self: Any) -> str:
        gradient = ", requires_grad=True" if self.requires_grad else ""
        if self._is_traced:
            return f"Tensor(<traced>, shape={self.shape}, dtype={self.dtype}{gradient})"
        values = np.array2string(self.numpy(), separator=", ", prefix="Tensor(")
        return f"Tensor({values}, dtype={self.dtype}{gradient})"


def add_to_tensor() -> None:
    for name, method in vars(_Methods).items():
        if callable(method):
            setattr(Tensor, name, method)
