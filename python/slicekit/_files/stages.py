"""How far long work has come, for a caller that wants to show it."""

import contextlib
import contextvars
from collections.abc import Iterator


class Stage:
    """Work on `total` bytes, of which `done` are behind it. A total of 0 is not known."""

    def __init__(self, activity: str, total: int) -> None:
        self.activity, self.total, self.done = activity, total, 0


under_way: contextvars.ContextVar[list[Stage]] = contextvars.ContextVar("under_way")
"""Whoever watches sets a list, which then holds the stages that have begun, the innermost last."""


@contextlib.contextmanager
def stage(activity: str, total: int = 0) -> Iterator[Stage]:
    stages = under_way.get([])
    stages.append(own := Stage(activity, total))
    try:
        yield own
    finally:
        stages.remove(own)
