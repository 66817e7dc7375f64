"""A value that a verb reads out of another array while it writes."""

import importlib
import sys
from typing import Any, NoReturn, final


@final
class Part:
    """A value for `set`, `updated` and `embed` that means `get(x, index) * scale`.

    It is not computed. The verb reads x when it runs, and gathers, scales and reduces in one pass,
    with no array of the selection's size in between. Gradients flow to x and to the scale.
    The verb that is given the part checks it, and an error says which of the two indices is wrong.

    Args:
        x: Anything that `get` takes, or a Dask array.
        index: The elements to read, as for `get`.
        scale: A number, or an array that broadcasts to the selection's shape. It is converted to
            x's type, or to float32 if that is narrower. If x holds integers or bools and the scale
            is floating, the part takes the scale's type, which for a Python float is float32.
            Any other scale of a higher kind than x, such as a complex one for floats, is refused.
        mode: As for `get`.
        fill: As for `get`. It is scaled too.

    Example:
        >>> table = np.array([[1.0, 2], [10, 20], [100, 200]])
        >>> rows = sk.part(table, [0, 2, 1], scale=[[1], [1], [0.5]])
        >>> sk.embed(rows, (2, 2), [0, 0, 1])
        array([[101., 202.],
               [  5.,  10.]])
    """

    __slots__ = ("fill", "index", "mode", "scale", "x")

    def __init__(
        self, x: Any, index: Any, *, scale: Any = None, mode: str = "raise", fill: Any = 0
    ) -> None:
        self.x = x
        self.index = index
        self.scale = scale
        self.mode = mode
        self.fill = fill

    @property
    def shape(self) -> tuple[Any, ...]:
        """That of `get(x, index)`. While tracing, a length that is not yet known is None."""
        shape: tuple[Any, ...] = _forms().shape_of(self)
        return shape

    @property
    def dtype(self) -> Any:
        """The type of its elements, as x's library names it."""
        return _forms().dtype_of(self)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError(
            "a part is only a value for set, updated and embed; use slicekit.get for an array of "
            "its elements"
        )

    def __repr__(self) -> str:
        scale = "" if self.scale is None else f", scale={self.scale!r}"
        mode = "" if self.mode == "raise" else f", mode={self.mode!r}"
        fill = "" if type(self.fill) is int and self.fill == 0 else f", fill={self.fill!r}"
        return f"part({self.x!r}, {self.index!r}{scale}{mode}{fill})"


def _forms() -> Any:
    """The engine imports this module while it is itself imported."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.compiler.is_dynamo_compiling():
        from slicekit._frameworks.torch import dynamo

        return dynamo
    return importlib.import_module("slicekit._frameworks.part_forms")


part = Part
