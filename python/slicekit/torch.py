"""Makes PyTorch's own indexing faster, with no other change to a program.

Importing this also registers `torch.ops.slicekit`, which `torch.export.load` needs beforehand.
"""

import contextlib
import time
import warnings

from slicekit._frameworks.torch import conventions as _conventions  # noqa: F401
from slicekit._frameworks.torch import operators as _operators  # noqa: F401
from slicekit._frameworks.torch.aten import tallies as _tallies
from slicekit._frameworks.torch.aten.switch import switch as _switch

__all__ = ["Acceleration", "accelerate"]


class Acceleration:
    """What `accelerate` returns. In a `with` statement, it is closed at the end.

    Example:
        >>> with sk.torch.accelerate() as acceleration:
        ...     isinstance(acceleration, sk.torch.Acceleration)
        True
    """

    def __init__(self, everywhere: bool) -> None:
        self._everywhere = everywhere
        self._start = self._moment()
        self._end: tuple[float, dict[str, _tallies.Tally]] | None = None

    def __enter__(self) -> "Acceleration":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Give the operators back to PyTorch, unless another call of `accelerate` is still open."""
        if self._end is None:
            self._end = self._moment()
            _switch.release(self._everywhere)

    def report(self) -> str:
        """Describe the calls of all threads, from `accelerate` until now or until `close`.

        Returns:
            A line for each operator that was called, with its calls, their time, its share of the
            whole time, and the calls that were left to PyTorch, by reason.
        """
        (start, before), (end, after) = self._start, self._end or self._moment()
        tallies = {name: own.since(before[name]) for name, own in after.items()}
        return _tallies.report(tallies, end - start, _switch.left)

    @staticmethod
    def _moment() -> tuple[float, dict[str, _tallies.Tally]]:
        return time.perf_counter(), _switch.tallies()


def accelerate(*, everywhere: bool = False) -> Acceleration:
    """Send PyTorch's own indexing operators on the CPU to slicekit, for the whole process.

    Results, strides, gradients and errors stay PyTorch's. Only the last bits of sums may differ.
    Each operator is first compared with PyTorch's on a sample. One that fails is left to PyTorch,
    with a warning. Call this and `close` while no other thread is calling PyTorch.

    Args:
        everywhere: Also take the calls for which PyTorch is known to be as fast, as tests need.

    Returns:
        An `Acceleration`, which lasts until it is closed, even if it is not kept.

    Raises:
        RuntimeWarning: An operator has failed its comparison, and warnings are errors.

    Example:
        >>> import torch
        >>> with sk.torch.accelerate() as acceleration:
        ...     rows = torch.ones(100, 64)[torch.arange(5000) % 100]
        >>> acceleration.report().splitlines()[2].split()[:2]
        ['index.Tensor', '1']
    """
    _switch.acquire(everywhere)
    with contextlib.ExitStack() as stack:
        acceleration = stack.enter_context(Acceleration(everywhere))
        for note in _tallies.notes_on(_switch.left):
            warnings.warn(note, RuntimeWarning, stacklevel=2)
        stack.pop_all()
    return acceleration
