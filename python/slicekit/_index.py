"""Ways to spell an index, and to reach the arrays in one."""

from collections.abc import Callable
from typing import Any, SupportsIndex, TypeVar, final

Subscript = TypeVar("Subscript")


@final
class Window:
    """An index item that takes `size` elements from each of `starts`.

    The axis becomes two: the axes of `starts`, which are placed as an index array's are, and one of
    length `size`, which stays where a slice's would. The verb that is given the window checks it,
    and its `mode` says what happens at the ends of the axis.

    Args:
        starts: An integer, or an array or list of them. It broadcasts with the other index arrays.
        size: The number of elements in each window.
        step: Element k is at `start + k * step`. It is never zero. It is an integer, or an array
            that broadcasts with `starts`.
        lengths: The same kind of argument, from 0 to `size`. In every mode, the elements from there
            on read `fill` and write nothing, and no bounds apply to them.

    Example:
        >>> sk.get(np.arange(10, 16), sk.window([0, 3], 3))
        array([[10, 11, 12],
               [13, 14, 15]])
        >>> sk.get(np.arange(10, 16), sk.window([0, 5], 3, step=[2, -1], lengths=[3, 2]), fill=-1)
        array([[10, 12, 14],
               [15, 14, -1]])
    """

    __slots__ = ("lengths", "size", "starts", "step")

    def __init__(
        self, starts: Any, size: SupportsIndex, *, step: Any = 1, lengths: Any = None
    ) -> None:
        self.starts = starts
        self.size = size
        self.step = step
        self.lengths = lengths

    def __setstate__(self, state: tuple[dict[str, Any] | None, dict[str, Any]]) -> None:
        """A window that 0.2.0 pickled has no step or lengths."""
        for name, value in {"step": 1, "lengths": None, **(state[0] or {}), **state[1]}.items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        step = "" if is_default_step(self.step) else f", step={self.step!r}"
        lengths = "" if self.lengths is None else f", lengths={self.lengths!r}"
        return f"window({self.starts!r}, {self.size!r}{step}{lengths})"


@final
class Along:
    """A whole index that gives each element's position on one axis.

    It has the rules of `numpy.take_along_axis` and `numpy.put_along_axis`.

    Args:
        indices: Integers with as many axes as the array. The axes other than `axis` broadcast
            against the array's.
        axis: The axis that they look up.
        crop: If true, the other axes do not broadcast. They may be shorter than the array's, and
            take its first elements, as in `torch.gather` and ONNX's `GatherElements`.

    Raises:
        TypeError: `axis` is None. The verb that is given the index checks the rest.

    Example:
        >>> x = np.array([[30, 10, 20], [5, 6, 4]])
        >>> sk.get(x, sk.along(x.argsort(), axis=-1))
        array([[10, 20, 30],
               [ 4,  5,  6]])
    """

    __slots__ = ("axis", "crop", "indices")

    def __init__(self, indices: Any, axis: SupportsIndex = -1, *, crop: bool = False) -> None:
        if axis is None:
            raise TypeError("along takes an integer as its axis; for None, flatten the array first")
        self.indices = indices
        self.axis = axis
        self.crop = crop

    def __repr__(self) -> str:
        return f"along({self.indices!r}, {self.axis!r}{', crop=True' if self.crop else ''})"


@final
class Outer:
    """The index that `outer[...]` gives.

    Args:
        items: What stands between the brackets.

    Example:
        >>> sk.outer[[0, 2], :].items
        ([0, 2], slice(None, None, None))
    """

    __slots__ = ("items",)

    def __init__(self, items: Any) -> None:
        self.items: tuple[Any, ...] = items if isinstance(items, tuple) else (items,)

    def __repr__(self) -> str:
        return f"outer[{', '.join(map(repr, self.items)) or '()'}]"


@final
class OuterSpeller:
    """`outer[rows, columns]` is a whole index in which each array selects on its own axis.

    Its arrays and masks have one axis each, and the result's axes stay in order, as in Zarr's
    `oindex`. Integers, slices, `...` and None are as ever.

    Example:
        >>> sk.get(np.arange(12).reshape(3, 4), sk.outer[[0, 2], [3, 1]])
        array([[ 3,  1],
               [11,  9]])
    """

    __slots__ = ()
    __iter__ = None

    def __getitem__(self, subscript: Any) -> Outer:
        return Outer(subscript)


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


def map_positions(function: Callable[[Any], Any], index: Any) -> Any:
    """The same index with `function` of each plain item, and of the others' arrays.

    A window's step and lengths are left out if they have their defaults.
    """
    if isinstance(index, tuple):
        return tuple(_mapped_item(function, item) for item in index)
    return _mapped_item(function, index)


def _mapped_item(function: Callable[[Any], Any], item: Any) -> Any:
    if isinstance(item, Window):
        step = item.step if is_default_step(item.step) else function(item.step)
        lengths = None if item.lengths is None else function(item.lengths)
        return Window(function(item.starts), item.size, step=step, lengths=lengths)
    if isinstance(item, Segments):
        return Segments(function(item.offsets), item.total)
    if isinstance(item, Along):
        return Along(function(item.indices), item.axis, crop=item.crop)
    if isinstance(item, Outer):
        return Outer(map_positions(function, item.items))
    return function(item)


def is_default_step(step: Any) -> bool:
    return type(step) is int and step == 1


s = Speller()
window = Window
segments = Segments
along = Along
outer = OuterSpeller()
