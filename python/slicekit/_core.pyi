from collections.abc import Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

class _SpeaksDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...

_Mode: TypeAlias = Literal["raise", "clip", "wrap", "drop"]
_Reduce: TypeAlias = Literal["add", "mul", "min", "max"] | None
_Lengths: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Element = TypeVar("_Element", bound=np.generic)
_Array = TypeVar("_Array", bound=_SpeaksDLPack)

__version__: str

@overload
def get(
    x: object, index: object, *, out: _Array, mode: _Mode = "raise", fill: object = 0
) -> _Array: ...
@overload
def get(
    x: NDArray[_Element],
    index: object,
    *,
    out: None = None,
    mode: _Mode = "raise",
    fill: object = 0,
) -> NDArray[_Element]: ...
@overload
def get(
    x: _Array, index: object, *, out: None = None, mode: _Mode = "raise", fill: object = 0
) -> _Array: ...
@overload
def get(
    x: ArrayLike, index: object, *, out: None = None, mode: _Mode = "raise", fill: object = 0
) -> NDArray[Any]: ...
def set(
    x: _SpeaksDLPack,
    index: object,
    value: object,
    *,
    reduce: _Reduce = None,
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
) -> None: ...
@overload
def updated(
    x: _Array,
    index: object,
    value: object,
    *,
    reduce: _Reduce = None,
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
) -> _Array: ...
@overload
def updated(
    x: ArrayLike,
    index: object,
    value: object,
    *,
    reduce: _Reduce = None,
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
) -> NDArray[Any]: ...
@overload
def embed(
    value: NDArray[_Element],
    shape: _Lengths,
    index: object,
    *,
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
) -> NDArray[_Element]: ...
@overload
def embed(
    value: _Array,
    shape: _Lengths,
    index: object,
    *,
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
) -> _Array: ...
@overload
def embed(
    value: ArrayLike,
    shape: _Lengths,
    index: object,
    *,
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
) -> NDArray[Any]: ...
@overload
def shape(shape: _Lengths, index: object, *, mode: _Mode = "raise") -> tuple[int, ...]: ...
@overload
def shape(
    shape: Sequence[SupportsIndex | None], index: object, *, mode: _Mode = "raise"
) -> tuple[int | None, ...]: ...
def explain(x: object, index: object, *, mode: _Mode = "raise") -> str: ...
def parse_index(text: str) -> tuple[Any, ...]: ...
def format_index(index: object) -> str: ...
def set_num_threads(n: int) -> None: ...
def get_num_threads() -> int: ...
def release_memory() -> None: ...
def _simd_targets() -> list[str]: ...
def _use_simd_target(name: str, /) -> None: ...
