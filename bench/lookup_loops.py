"""The parallel Numba loops that an expert would write for the jobs of lookups.py.

Like such loops anywhere, they check no bounds.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import prange

parallel = numba.njit(parallel=True)


@parallel
def gather(x: Any, at: Any) -> Any:
    """Both have three axes, and the middle one is looked up."""
    before, count, after = at.shape
    out = np.empty(at.shape, x.dtype)
    if after == 1:
        for i in prange(before):
            row, positions, to = x[i].reshape(-1), at[i].reshape(-1), out[i].reshape(-1)
            for j in range(count):
                to[j] = row[positions[j]]
        return out
    for line in prange(before * count):
        i, j = divmod(np.int64(line), count)
        for k in range(after):
            out[i, j, k] = x[i, at[i, j, k], k]
    return out


@parallel
def scatter(out: Any, at: Any, values: Any, adds: bool) -> Any:
    before, count, after = at.shape
    if after == 1:
        for i in prange(before):
            row, positions, given = out[i].reshape(-1), at[i].reshape(-1), values[i].reshape(-1)
            for j in range(count):
                if adds:
                    row[positions[j]] += given[j]
                else:
                    row[positions[j]] = given[j]
        return out
    for i in prange(before):
        plane = out[i]
        for j in range(count):
            for k in range(after):
                if adds:
                    plane[at[i, j, k], k] += values[i, j, k]
                else:
                    plane[at[i, j, k], k] = values[i, j, k]
    return out


@parallel
def take(table: Any, at: Any) -> Any:
    out = np.empty(len(at), table.dtype)
    for n in prange(len(at)):
        out[n] = table[at[n]]
    return out


@parallel
def points_2d(grid: Any, i: Any, j: Any) -> Any:
    out = np.empty(len(i), grid.dtype)
    for n in prange(len(i)):
        out[n] = grid[i[n], j[n]]
    return out


@parallel
def points_3d(grid: Any, i: Any, j: Any, k: Any) -> Any:
    out = np.empty(len(i), grid.dtype)
    for n in prange(len(i)):
        out[n] = grid[i[n], j[n], k[n]]
    return out


@functools.cache
def outer(channels: int) -> Callable[..., Any]:
    """The number of channels is compiled in, so that their loop is unrolled."""

    def loop(image: Any, rows: Any, columns: Any) -> Any:
        out = np.empty((len(rows), len(columns), channels), image.dtype)
        for y in prange(len(rows)):
            line = image[rows[y]]
            for x in range(len(columns)):
                for c in range(channels):
                    out[y, x, c] = line[columns[x], c]
        return out

    return parallel(loop)


@numba.njit
def reflected(position: int, length: int) -> int:
    """For a position less than one length outside."""
    return length - 1 - abs(length - 1 - abs(position))


@functools.cache
def crops(channels: int) -> Callable[..., Any]:
    """Images have the axes (image, plane, y, x, channel), which serves both layouts."""

    def loop(images: Any, rows: Any, tops: Any, lefts: Any, steps: Any, side: int) -> Any:
        _, planes, height, width, _ = images.shape
        out = np.empty((len(rows), planes, side, side, channels), images.dtype)
        for n in prange(len(rows)):
            left, step = lefts[n], steps[n]
            for plane in range(planes):
                for y in range(side):
                    line = images[rows[n], plane, reflected(tops[n] + y, height)]
                    to = out[n, plane, y]
                    for x in range(side):
                        at = reflected(left + step * x, width)
                        for c in range(channels):
                            to[x, c] = line[at, c]
        return out

    return parallel(loop)


@parallel
def padded(flat: Any, starts: Any, lengths: Any, size: int) -> Any:
    out = np.empty((len(starts), size), flat.dtype)
    for n in prange(len(starts)):
        sequence, to = flat[starts[n] : starts[n] + lengths[n]], out[n]
        for k in range(len(sequence)):
            to[k] = sequence[k]
        to[len(sequence) :] = 0
    return out
