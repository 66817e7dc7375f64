"""What `slicekit.open` returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, final

import numpy as np

from slicekit import _core

if TYPE_CHECKING:
    from pathlib import Path

    from numpy.typing import NDArray

    from slicekit._files.handles import Handle
    from slicekit._files.layouts import Layout
    from slicekit._files.versions import Stamp, Version

Self = TypeVar("Self", bound="_Closable")


class Elements(Protocol):
    """What the engine offers for an array in a file."""

    def read(self, index: object, out: Any, mode: Any, fill: Any, /) -> Any: ...
    def explain(self, index: object, mode: Any, /) -> str: ...


class _EmptyStrings:
    """Strings of no length have no bytes in a file. In NumPy's copies of them they have one."""

    def __init__(self, layout: Layout) -> None:
        self.array = np.broadcast_to(np.zeros((), layout.dtype), layout.shape)

    def read(self, index: object, out: Any, mode: Any, fill: Any, /) -> Any:
        return _core.get(self.array, index, out=out, mode=mode, fill=fill)

    def explain(self, index: object, mode: Any, /) -> str:
        return f"result:  {_core.shape(self.array.shape, index, mode=mode)}\nread:    0 bytes"


class _Closable:
    def __init__(self, handle: Handle) -> None:
        self.path: Path = handle.path
        self._version: Callable[[], Version] = handle.version

    def close(self) -> None:
        """What has been closed can still be pickled."""
        version = self._version()
        self._version = lambda: version

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@final
class LazyArray(_Closable):
    """An array in a file, from `open`. Indexing it reads only what is selected.

    `array[index]` gives a new NumPy array, and `get` takes it too, with all its options. Reading is
    a ValueError once the file has been changed or closed. The attributes are `shape`, `dtype`,
    `ndim`, `size`, `nbytes`, `path` and `name`. It is pickled as its path and name, and is then
    loaded only from the same file.

    Example:
        >>> np.save("tokens.npy", np.arange(1000))
        >>> with sk.open("tokens.npy") as tokens:
        ...     tokens.shape, tokens[sk.window(500, 3)]
        ((1000,), array([500, 501, 502]))
    """

    def __init__(
        self,
        handle: Handle,
        name: str | None,
        layout: Layout,
        elements: Callable[[], Elements] | None = None,
        verify: Callable[[], None] | None = None,
        is_raw: bool = False,
    ) -> None:
        """Without `elements`, they lie in the handle's own file.

        `verify` compares all of the array with a checksum that `elements` does not look at.
        """
        super().__init__(handle)
        self.name, self.shape, self.dtype = name, layout.shape, layout.dtype
        self._raw_offset = layout.offset if is_raw else None
        if layout.dtype.itemsize == 0 and layout.dtype.kind in "SU":
            strings = _EmptyStrings(layout)
            self.dtype, elements = strings.array.dtype, lambda: strings
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize
        self._slicekit_file, self._verify = elements or handle.elements(name, layout), verify

    def __getitem__(self, index: object) -> NDArray[Any]:
        result: NDArray[Any] = self._slicekit_file().read(index, None, "raise", 0)
        if self._verify and result.size >= self.size:
            self._verify()
        return result

    def _read(self, index: object, out: Any, mode: Any, fill: Any) -> Any:
        """Return None for an `out` that only `set` knows how to write."""
        if self._verify and out is not None:
            self._verify_for(_core.shape(self.shape, index, mode=mode))
        result = self._slicekit_file().read(index, out, mode, fill)
        if self._verify and out is None:
            self._verify_for(result.shape)
        return result

    def _verify_for(self, shape: tuple[Any, ...]) -> None:
        """Compare the checksum if a result of this shape is large enough to hold every element."""
        if self._verify and math.prod(shape) >= self.size:
            self._verify()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self._row_in_turn, range(len(self)))

    def _row_in_turn(self, row: int) -> NDArray[Any]:
        if row == len(self) - 1:
            self._verify_for(self.shape)
        return self[row]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array in a file cannot be used without a copy")
        return np.asarray(self[...], dtype)

    def __repr__(self) -> str:
        name = "" if self.name is None else f", name={self.name!r}"
        return f"LazyArray({str(self.path)!r}{name}, shape={self.shape}, dtype={self.dtype})"

    def close(self) -> None:
        """Let go of the file. That also happens when nothing refers to the array."""
        super().close()
        self._slicekit_file, self._verify = _refuse_closed, None


@final
class Archive(_Closable, Mapping[str, LazyArray]):
    """The named arrays of a file, or of a checkpoint's shards, from `open`.

    It is a read-only mapping from names to `LazyArray`s. `metadata` is a dict of the file's other
    text, and `path` is where the file is.

    Example:
        >>> np.savez("model.npz", weight=np.eye(3), bias=np.zeros(3))
        >>> with sk.open("model.npz") as archive:
        ...     list(archive), archive["weight"][1]
        (['weight', 'bias'], array([0., 1., 0.]))
    """

    def __init__(
        self,
        handle: Handle,
        members: Mapping[str, Callable[[], LazyArray]],
        metadata: Mapping[str, Any] | None = None,
        shards: dict[Path, Stamp] | None = None,
    ) -> None:
        """`shards` has the stamp that each shard must have when it is opened."""
        super().__init__(handle)
        self.metadata, self._members = dict(metadata or {}), members
        self._shards = {} if shards is None else shards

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

    def close(self) -> None:
        """Let go of the files. Arrays that were taken out keep theirs."""
        super().close()
        self._members = dict.fromkeys(self._members, _refuse_closed)


def _refuse_closed() -> Any:
    raise ValueError("the file has been closed")
