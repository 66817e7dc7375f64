"""Each operator's calls and time, and the report of them."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from slicekit import _core

Left = Mapping[str, list[str]]
"""The operators that were not taken over, by reason."""


class Tally(NamedTuple):
    seconds: float
    taken: int
    reasons: Counter[str]
    """How many calls each has left to PyTorch."""

    @classmethod
    def of(cls, kernel: _core._AtenKernel) -> "Tally":
        return cls(kernel.seconds, kernel.taken, Counter(kernel.reasons))

    def since(self, before: "Tally") -> "Tally":
        seconds, taken = self.seconds - before.seconds, self.taken - before.taken
        return Tally(seconds, taken, self.reasons - before.reasons)


def notes_on(left: Left) -> list[str]:
    return [f"slicekit leaves {', '.join(names)} to PyTorch: {why}" for why, names in left.items()]


def report(tallies: Mapping[str, Tally], seconds: float, left: Left) -> str:
    rows = [["operator", "calls", "seconds", "share", "left to PyTorch"]]
    for name, (spent, taken, reasons) in sorted(tallies.items(), key=lambda pair: -pair[1].seconds):
        if calls := taken + reasons.total():
            listed = ", ".join(f"{n} ({why})" for why, n in reasons.most_common()) or "0"
            rows.append([name, str(calls), f"{spent:.3f}", f"{spent / seconds:.1%}", listed])
    widths = [max(len(row[i]) for row in rows) for i in range(4)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), last])
        for name, *figures, last in rows
    ]
    total = sum(tally.seconds for tally in tallies.values())
    head = f"slicekit: indexing took {total:.3f} of {seconds:.3f} seconds ({total / seconds:.1%})"
    return "\n".join([head, *(lines if len(rows) > 1 else []), *notes_on(left)])
