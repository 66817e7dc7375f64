"""What the command shows."""

import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from slicekit._boxes import Resolved
from slicekit._command import progress
from slicekit._command.pieces import boxes
from slicekit._command.units import in_units
from slicekit._files.arrays import Archive, LazyArray

MOST_PRINTED = 100_000
"""Of a larger result, only the ends of each axis are read and shown."""

_EDGE = 3
_BOX_ELEMENTS = 2048
"""Few enough to show progress if each element has to be sought on a disk."""
_MOST_PRINTED_BYTES = 64 << 20


def escaped(text: str) -> str:
    """A name in a file must not be able to steer the terminal, or to forge a line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def print_info(opened: LazyArray | Archive) -> None:
    """An array that cannot be read is reported after the others have been listed."""
    if isinstance(opened, LazyArray):
        return _print_table([_row_for(opened)])
    rows, failures = [], []
    with progress.showing("reading headers"):
        for name in opened:
            try:
                rows.append(_row_for(opened[name]))
            except (ValueError, OSError) as error:
                failures.append(error)
    _print_table(rows)
    print(f"{len(rows)} array{'s' * (len(rows) != 1)}, {in_units(sum(size for _, size in rows))}")
    for key, value in opened.metadata.items():
        print(escaped(f"metadata {key}: {value}"))
    if failures:
        raise failures[0]


def _row_for(array: LazyArray) -> tuple[list[str], int]:
    name = array.path.name if array.name is None else array.name
    return [escaped(name), str(array.shape), escaped(str(array.dtype))], array.nbytes


def _print_table(rows: list[tuple[list[str], int]]) -> None:
    widths = [
        min(max(map(len, cells)), 80) for cells in zip(*(row for row, _ in rows), strict=True)
    ]
    for cells, size in rows:
        print(*map(str.ljust, cells, widths), in_units(size), sep="  ")


def print_values(array: LazyArray, resolved: Resolved, fill: Any) -> None:
    is_cut = math.prod(resolved.shape) > MOST_PRINTED
    # A long axis keeps its two ends, and between them one place for NumPy to leave out.
    shape = [min(length, 2 * _EDGE + 1) if is_cut else length for length in resolved.shape]
    if (
        math.prod(shape) > MOST_PRINTED
        or math.prod(shape) * array.dtype.itemsize > _MOST_PRINTED_BYTES
    ):
        raise ValueError(f"a result of shape {resolved.shape} is too large to print; use -o")
    shown = np.zeros(shape, array.dtype)
    with progress.showing("reading", shown.nbytes) as stage:
        if not is_cut:
            array._verify_for(resolved.shape)
        for box, place in _parts(resolved.shape, shown.shape) if shown.size else ():
            shown[tuple(place)] = values = resolved.part(box).read(array, fill)
            stage.done += values.nbytes
    threshold = 0 if is_cut else sys.maxsize
    with np.printoptions(threshold=threshold, edgeitems=_EDGE, floatmode="unique", linewidth=100):
        print(np.array2string(shown, separator=", "))
    if is_cut:
        print(f"slicekit: shown in part; -o writes all of {resolved.shape}", file=sys.stderr)


def _parts(
    shape: tuple[int, ...], shown: tuple[int, ...]
) -> Iterator[tuple[Sequence[slice], Sequence[slice]]]:
    """Boxes of the result, each with its place in what is shown."""
    if shown == shape:
        yield from ((box, box) for box in boxes(shape, _BOX_ELEMENTS))
    else:
        for sides in itertools.product(*map(_sides, shape, shown)):
            yield [at for at, _ in sides], [to for _, to in sides]


def _sides(length: int, shown: int) -> list[tuple[slice, slice]]:
    """Slices of an axis of the result, each with its place in what is shown."""
    if shown == length:
        return [(slice(0, length), slice(None))]
    return [(slice(0, _EDGE), slice(_EDGE)), (slice(length - _EDGE, length), slice(-_EDGE, None))]
