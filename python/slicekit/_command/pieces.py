"""Cuts a result into boxes, so that it can be read a little at a time."""

import math
from collections.abc import Iterator


def boxes(shape: tuple[int, ...], elements: int) -> Iterator[list[slice]]:
    """Consecutive pieces of a C-contiguous array that is not empty."""
    if not shape:
        yield []
    elif rows := elements // math.prod(shape[1:]):
        for row in range(0, shape[0], rows):
            yield [slice(row, min(row + rows, shape[0])), *(slice(0, n) for n in shape[1:])]
    else:
        for row in range(shape[0]):
            yield from ([slice(row, row + 1), *box] for box in boxes(shape[1:], elements))
