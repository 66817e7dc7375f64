"""What each bridge gives to the shared rules."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol


class Framework(Protocol):
    """What the shared rules need besides the verbs, where the frameworks spell it differently."""

    @property
    def xp(self) -> Any:
        """The module with `where`, `argsort` and so on."""

    def cast(self, array: Any, dtype: Any) -> Any: ...

    def move_axes(self, array: Any, sources: Any, destinations: Any) -> Any: ...

    def count(self, length: int, like: Any) -> Any:
        """0, 1, 2, ... on the device of `like`."""

    def positions(self, mask: Any, count: Any) -> Sequence[Any]:
        """Those of the true elements on each axis, padded with -1 to `count`."""

    def map(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        """The stacked results for each position on the arrays' first axis."""
