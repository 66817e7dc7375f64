"""An index taken apart into what a framework's operator can carry: text, integers and arrays."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from slicekit import _core
from slicekit._fallbacks.ndarrays import index_array
from slicekit._frameworks.shared.arguments import known
from slicekit._index import Along, Outer, Segments, Window, is_default_step
from slicekit._selections import Selection, select

_CONSTANTS = {"...": Ellipsis, "None": None, "True": True, "False": False}
_OUTER = "outer"
_WINDOW_OPTIONS = {"*": "step", "<": "lengths"}


class EncodedIndex(NamedTuple):
    """An index with its options.

    Exported programs store `pattern`, so its form must stay. It has an item between commas: `...`,
    `None`, `True`, `False`, `#` for an integer, `?` for an array, a slice such as `#::#`, a
    window as its start and size, `?+#` or `#+#`, or segments as offsets and total, `?%#` or `?%`.
    A window's step follows after `*`, and then its lengths after `<`, as in `?+#*#<?`. `along` has
    its axis in digits, `?@1`, and then `!` if it crops. An outer index starts with `outer`.
    """

    pattern: str
    integers: Sequence[Any]
    arrays: Sequence[Any]
    mode: Any = "raise"
    unique: bool = False
    deterministic: bool = False

    @property
    def tokens(self) -> list[str]:
        return self.pattern.split(",") if self.pattern else []

    @property
    def items(self) -> tuple[Any, ...]:
        """One for each token, as a selection has one of its `first_axes`."""
        supplies = {"#": iter(self.integers), "?": iter(self.arrays)}
        return tuple(_item_for(token, supplies) for token in self.tokens)

    @property
    def index(self) -> tuple[Any, ...]:  # type: ignore[override]
        return (Outer(self.items[1:]),) if self.is_outer else self.items

    @property
    def is_outer(self) -> bool:
        return self.pattern.startswith(_OUTER)

    @property
    def is_along(self) -> bool:
        return "@" in self.pattern

    @property
    def array_tokens(self) -> list[str]:
        """For each array, the token of the item that it belongs to."""
        return [token for token in self.tokens for _ in range(token.count("?"))]

    @property
    def is_everything(self) -> bool:
        return not self.pattern.strip(":.,")

    @property
    def are_offsets(self) -> list[bool]:
        """For each array, whether it has the offsets of segments."""
        return ["%" in token for token in self.array_tokens]

    @property
    def options(self) -> dict[str, Any]:
        """For the verbs that write."""
        return {"mode": self.mode, "unique": self.unique, "deterministic": self.deterministic}

    def described(self, shapes: Sequence[Sequence[Any]] | None = None) -> "EncodedIndex":
        """The same with a `Spec` for each array, of its own shape or the one that is given."""
        shapes = [array.shape for array in self.arrays] if shapes is None else shapes
        pairs = zip(shapes, self.arrays, strict=True)
        return self._replace(arrays=[_core.Spec(known(shape), a.dtype) for shape, a in pairs])

    def resolve(self, shape: Sequence[Any], value_shape: Sequence[Any] | None = None) -> Selection:
        """Raises what can be told from shapes alone. A mask's count is None."""
        encoded = self.described()
        if not all(type(integer) is int for integer in self.integers):
            # A symbolic integer must not be read. Any other places the axes just as well.
            encoded = encoded._replace(integers=[1] * len(self.integers))
            shape, value_shape = [None] * len(shape), None
        value_shape = None if value_shape is None else known(value_shape)
        return select(known(shape), encoded.index, self.mode, value_shape)

    def outer_axes(self, selection: Selection) -> dict[int, int]:
        """The result's axis for each array of an outer index that has one, by its number."""
        unwalked = (label for label, (axis, _) in enumerate(selection.walks) if axis is None)
        arrays = enumerate(self.arrays)
        axes: dict[int, int] = {}
        for token in self.tokens:
            if token == "None":
                next(unwalked)
            elif token == "?":
                number, array = next(arrays)
                axes |= {number: next(unwalked)} if len(array.shape) else {}
        return axes


def encode_index(
    index: Any,
    convert: Callable[[Any], Any],
    symbols: Any = (),
    *,
    mode: Any = "raise",
    unique: Any = False,
    deterministic: Any = False,
) -> EncodedIndex:
    """`convert` makes the framework's array of a list or of any array. Instances of `symbols` are
    integers whose values must not be read."""
    integers: list[Any] = []
    arrays: list[Any] = []

    def integer(value: Any) -> str:
        integers.append(value if isinstance(value, symbols) else _clamped(value))
        return "#"

    def array(value: Any, role: str = "") -> str:
        try:
            arrays.append(convert(value))
        except IndexError:
            if role:
                index_array(value, role)  # It raises the same error, but names the array.
            raise
        return "?"

    def integer_or_array(value: Any, role: str = "") -> str:
        is_integer = isinstance(value, symbols) or _is_integer(value)
        return integer(value) if is_integer else array(value, role)

    def field(value: Any, name: str) -> str:
        exact = value if isinstance(value, symbols) else _exact(value)
        return integer_or_array(exact, f"the {name} of a window")

    def token(item: Any) -> str:
        if isinstance(item, slice):
            bounds = (item.start, item.stop, item.step)
            return ":".join("" if bound is None else integer(_static(bound)) for bound in bounds)
        if isinstance(item, Window):
            text = f"{field(item.starts, 'starts')}+{integer(item.size)}"
            text += "" if is_default_step(item.step) else f"*{field(item.step, 'steps')}"
            return text + ("" if item.lengths is None else f"<{field(item.lengths, 'lengths')}")
        if isinstance(item, Along):
            array(item.indices, "the indices of along")
            return along_token(_clamped(item.axis), bool(item.crop))
        if isinstance(item, Outer):
            raise IndexError("outer[...] is a whole index, and cannot be an item of another")
        if isinstance(item, Segments):
            array(item.offsets, "the offsets of segments")
            return "?%" + ("" if item.total is None else integer(item.total))
        names = [name for name, constant in _CONSTANTS.items() if item is constant]
        return names[0] if names else integer_or_array(item)

    items = index if isinstance(index, tuple) else (index,)
    marks = []
    if len(items) == 1 and isinstance(items[0], Outer):
        marks, items = [_OUTER], items[0].items
    try:
        pattern = ",".join([*marks, *map(token, items)])
    except TypeError:
        # NumPy finds an item that is no index at all before it reads the bounds of any slice.
        for item in items:
            if not isinstance(item, slice):
                token(item)
        raise
    return EncodedIndex(pattern, integers, arrays, mode, bool(unique), bool(deterministic))


def along_token(axis: int, crop: bool) -> str:
    return f"?@{axis}{'!' if crop else ''}"


def has_steps_or_lengths(pattern: str) -> bool:
    """Of a whole pattern, or of one of its tokens."""
    return any(mark in pattern for mark in _WINDOW_OPTIONS)


def _is_integer(item: Any) -> bool:
    """As in NumPy, whatever gives an integer is one, unless it is an array or a truth value."""
    if not hasattr(item, "__index__") or isinstance(item, bool | np.bool_):
        return False
    if not isinstance(item, np.generic) and hasattr(item, "__array__"):
        return False
    if not hasattr(item, "__len__"):
        return True
    try:
        return not hasattr(item, "__dlpack__") and isinstance(operator.index(item), int)
    except TypeError:
        return False


def _static(bound: Any) -> Any:
    if any(kind in type(bound).__name__ for kind in ("Tracer", "FakeTensor", "FunctionalTensor")):
        raise TypeError(
            "a slice's bounds must be known while tracing; for a start that is an array, "
            "use slicekit.window(start, size)"
        )
    return bound


def _clamped(value: Any) -> int:
    """PyTorch keeps the integers below -2**62 for its symbols. No axis is that long."""
    integer = operator.index(value)
    return integer if -(2**62) < integer < 2**62 else (2**62 - 1) * (1 if integer > 0 else -1)


def _exact(field: Any) -> Any:
    """A start or step that wraps needs all its bits, so one too large for a pattern is an array."""
    if not _is_integer(field) or _clamped(field) == (integer := operator.index(field)):
        return field
    if not isinstance(field, np.generic) and not -(2**63) <= integer < 2**63:
        raise IndexError("cannot fit 'int' into an index-sized integer")
    return np.array(integer)


def _item_for(token: str, supplies: dict[str, Iterator[Any]]) -> Any:
    if ":" in token:
        return slice(*(next(supplies[part]) if part else None for part in token.split(":")))
    if "%" in token:
        return Segments(*(next(supplies[part]) for part in token.split("%") if part))
    if "+" in token:
        starts, size, *options = (next(supplies[mark]) for mark in token if mark in supplies)
        names = (name for mark, name in _WINDOW_OPTIONS.items() if mark in token)
        return Window(starts, size, **dict(zip(names, options, strict=True)))
    if "@" in token:
        return Along(next(supplies["?"]), int(token[2:].rstrip("!")), crop="!" in token)
    if token == _OUTER:
        return Outer(())
    return next(supplies[token]) if token in supplies else _CONSTANTS[token]
