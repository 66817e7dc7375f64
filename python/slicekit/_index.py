"""Ways to spell an index."""

from typing import Any, SupportsIndex, TypeVar, final

Subscript = TypeVar("Subscript")


@final
class Window:
    """`size` consecutive elements from each of `starts`, which is an integer or an array of them.

    The axis is split in two, (start, offset), and indexed with `(starts, :)`. NumPy's rules then
    place the axes.
    """

    __slots__ = ("size", "starts")

    def __init__(self, starts: Any, size: SupportsIndex) -> None:
        self.starts = starts
        self.size = size

    def __repr__(self) -> str:
        return f"window({self.starts!r}, {self.size!r})"


@final
class Speller:
    """`s[1:, ::-1]` is the index that stands between the brackets."""

    __slots__ = ()
    # Otherwise Python would iterate through `s[0]`, `s[1]`, ... without end.
    __iter__ = None

    def __getitem__(self, subscript: Subscript) -> Subscript:
        return subscript


s = Speller()
window = Window
