"""What a call's shapes and indices hold, as far as that can be told without reading an array."""

from collections.abc import Iterator, Sequence
from typing import Any

from slicekit._index import Along, Outer, Segments, Window


def known(shape: Sequence[Any]) -> list[int | None]:
    """None stands for a symbolic length."""
    return [length if type(length) is int else None for length in shape]


def lengths_in(shape: Any) -> Any:
    """A shape may be given as one length."""
    return [shape] if getattr(shape, "ndim", 1) == 0 or not hasattr(shape, "__len__") else shape


def items_in(index: Any) -> list[Any]:
    """The items of an index, with those between the brackets of `outer` in its place."""
    items = []
    for item in index if isinstance(index, tuple) else (index,):
        items += list(item.items) if isinstance(item, Outer) else [item]
    return items


def leaves(part: Any) -> Iterator[Any]:
    """All that an index, a value or a call's arguments hold, however deeply."""
    if isinstance(part, slice):
        part = (part.start, part.stop, part.step)
    elif isinstance(part, Window):
        part = (part.starts, part.size, part.step, part.lengths)
    elif isinstance(part, Along):
        part = (part.indices, part.axis)
    elif isinstance(part, Outer):
        part = part.items
    elif isinstance(part, Segments):
        part = (part.offsets, part.total)
    if isinstance(part, list | tuple):
        for element in part:
            yield from leaves(element)
    else:
        yield part


def is_mask(array: Any) -> bool:
    return str(array.dtype).endswith("bool")
