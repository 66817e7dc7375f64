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
class Segments:
    """An index item in which each number k stands `offsets[k + 1] - offsets[k]` times.

    It means `numpy.repeat(numpy.arange(len(offsets) - 1), numpy.diff(offsets))`, as the row
    pointers of a CSR matrix or the offsets of an embedding bag do, but that array is not built.
    The verb that is given the segments checks them. Offsets that are not integers are an
    IndexError, and any other fault in them or in the total is a ValueError.

    Args:
        offsets: A 1-D array or list of integers, which start at 0 and never fall.
        total: The last offset, which is checked. Give it where the offsets are traced and a shape
            depends on it.

    Example:
        >>> sk.embed(np.array([1, 2, 4, 8]), (3,), sk.segments([0, 3, 3, 4]))
        array([7, 0, 8])
    """

    __slots__ = ("offsets", "total")

    def __init__(self, offsets: Any, total: SupportsIndex | None = None) -> None:
        self.offsets = offsets
        self.total = total

    def __repr__(self) -> str:
        return f"segments({self.offsets!r}{'' if self.total is None else f', {self.total!r}'})"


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
segments = Segments
