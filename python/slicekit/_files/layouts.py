"""Where an array's elements lie in a file."""

import math
from typing import Any, NamedTuple

import numpy as np

from slicekit import _core


class Layout(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offset: int
    is_fortran: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def moved_by(self, distance: int) -> "Layout":
        return self._replace(offset=self.offset + distance)

    def in_file(self, file: _core._File) -> _core._FileArray:
        if not all(length < 2**63 for length in self.shape):
            raise ValueError(f"no array can have shape {self.shape}")
        like = np.empty(0, self.dtype)
        return _core._FileArray(file, self.offset, like, self.shape, self.is_fortran)
