"""What `slicekit.open` returns."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, final

import numpy as np
from numpy.typing import NDArray

from slicekit import _core

Self = TypeVar("Self", bound="_Closable")


@dataclasses.dataclass(frozen=True)
class Layout:
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offset: int
    is_fortran: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def in_file(self, file: _core._File) -> _core._FileArray:
        if not all(length < 2**63 for length in self.shape):
            raise ValueError(f"no array can have shape {self.shape}")
        like = np.empty(0, self.dtype)
        return _core._FileArray(file, self.offset, like, self.shape, self.is_fortran)


def engine_file(stream: BinaryIO, path: Path) -> _core._File:
    return _core._File(stream.fileno(), repr(str(path)))


class _Closable:
    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@final
class LazyArray(_Closable):
    """An array in a file. Indexing it reads only what is selected, into a new NumPy array.

    `slicekit.get` takes it too, with all its options. It is pickled as its path and name.
    """

    def __init__(
        self, path: Path, name: str | None, layout: Layout, source: Callable[[], _core._FileArray]
    ) -> None:
        self.path, self.name = path, name
        self.shape, self.dtype, self.nbytes = layout.shape, layout.dtype, layout.nbytes
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self._slicekit_file = source

    def __getitem__(self, index: object) -> NDArray[Any]:
        result: NDArray[Any] = self._slicekit_file().read(index, None, "raise", 0)
        return result

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array in a file cannot be used without a copy")
        return np.asarray(self[...], dtype)

    def __repr__(self) -> str:
        name = "" if self.name is None else f", name={self.name!r}"
        return f"LazyArray({str(self.path)!r}{name}, shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        from slicekit._files.opening import reopen

        return reopen, (self.path, self.name, self.shape, self.dtype)

    def close(self) -> None:
        """Let go of the file. That also happens when nothing refers to the array."""
        self._slicekit_file = _refuse_closed


@final
class Archive(_Closable, Mapping[str, LazyArray]):
    """The named arrays of a file, or of a checkpoint's shards. `metadata` has its other text."""

    def __init__(
        self,
        path: Path,
        members: Mapping[str, Callable[[], LazyArray]],
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self.path, self.metadata, self._members = path, dict(metadata or {}), members

    def __getitem__(self, name: str) -> LazyArray:
        return self._members[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __repr__(self) -> str:
        return f"Archive({str(self.path)!r}, {len(self)} arrays)"

    def __reduce__(self) -> tuple[Any, ...]:
        from slicekit._files.opening import open

        return open, (self.path,)

    def close(self) -> None:
        """Let go of the files. Arrays that were taken out keep theirs."""
        self._members = dict.fromkeys(self._members, _refuse_closed)


def lazy_array(path: Path, name: str | None, layout: Layout, file: _core._File) -> LazyArray:
    source = layout.in_file(file)
    return LazyArray(path, name, layout, lambda: source)


def _refuse_closed() -> Any:
    raise ValueError("the file has been closed")
