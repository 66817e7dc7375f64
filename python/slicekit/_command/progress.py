"""One line on a terminal that says what the command is doing, once that has taken a while."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from slicekit._command.units import in_units
from slicekit._files.stages import Stage, stage, under_way

_FIRST_SECONDS = 0.5
_NEXT_SECONDS = 0.2


@contextlib.contextmanager
def showing(activity: str, total: int = 0) -> Iterator[Stage]:
    """Show this stage and those within it. The line is gone at the end, so print only then."""
    stages: list[Stage] = []
    watch = _drawing(stages) if sys.stderr and sys.stderr.isatty() else contextlib.nullcontext()
    token = under_way.set(stages)
    try:
        with stage(activity, total) as own, watch:
            yield own
    finally:
        under_way.reset(token)


@contextlib.contextmanager
def _drawing(stages: list[Stage]) -> Iterator[None]:
    """A thread draws, so that the clock moves on while one read waits for a slow disk."""
    import threading

    has_ended = threading.Event()
    thread = threading.Thread(target=_draw, args=(stages, has_ended.wait), daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


def _draw(stages: list[Stage], ends_within: Callable[[float], bool]) -> None:
    start = time.monotonic()
    if ends_within(_FIRST_SECONDS):
        return
    with contextlib.suppress(OSError):  # The work goes on if the terminal has gone.
        while True:
            _overwrite(_line(stages[-1], time.monotonic() - start))
            if ends_within(_NEXT_SECONDS):
                return _overwrite("")


def _line(now: Stage, seconds: float) -> str:
    if not now.total:
        return f"{now.activity}  {seconds:.0f} s"
    amount = f"{now.done / now.total:.0%}  {in_units(now.done)} of {in_units(now.total)}"
    return f"{now.activity}  {amount}  {seconds:.0f} s"


def _overwrite(line: str) -> None:
    print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
