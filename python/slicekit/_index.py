"""Ways to spell an index."""

from typing import Any, SupportsIndex, TypeVar, final

Subscript = TypeVar("Subscript")


@final
class Window:
    """An index item that takes `size` consecutive elements from each of `starts`.

    The axis becomes two: the axes of `starts`, which are placed as an index array's are, and one of
    length `size`, which stays where a slice's would. The verb that is given the window checks it,
    and its `mode` says what happens at the ends of the axis.

    Args:
        starts: An integer, or an array or list of them. It broadcasts with the other index arrays.
        size: The number of elements in each window.

    Example:
        >>> sk.get(np.arange(10, 16), sk.window([0, 3], 3))
        array([[10, 11, 12],
               [13, 14, 15]])
    """

    __slots__ = ("size", "starts")

    def __init__(self, starts: Any, size: SupportsIndex) -> None:
        self.starts = starts
        self.size = size

    def __repr__(self) -> str:
        return f"window({self.starts!r}, {self.size!r})"


@final
class Speller:
    """`s[1:, ::-1]` is the index that stands between the brackets, to be passed to a verb.

    Example:
        >>> sk.s[1:, 0]
        (slice(1, None, None), 0)
    """

    __slots__ = ()
    # Otherwise Python would iterate through `s[0]`, `s[1]`, ... without end.
    __iter__ = None

    def __getitem__(self, subscript: Subscript) -> Subscript:
        return subscript


s = Speller()
window = Window
