"""Each operator's calls and time, and the report of them."""

from collections import Counter
from collections.abc import Mapping

from slicekit import _core

Left = Mapping[str, list[str]]
"""The operators that were not taken over, by reason."""

_MICROSECONDS = "µs"


def counts_of(kernel: _core._AtenKernel) -> Counter[str]:
    """Its reasons for leaving calls to PyTorch, "" for the calls that it took, and their time."""
    return Counter({"": kernel.taken, _MICROSECONDS: round(kernel.seconds * 1e6), **kernel.reasons})


def notes_on(left: Left) -> list[str]:
    return [f"slicekit leaves {', '.join(names)} to PyTorch: {why}" for why, names in left.items()]


def report(counts: Mapping[str, Counter[str]], seconds: float, left: Left) -> str:
    rows = [["operator", "calls", "seconds", "share", "left to PyTorch"]]
    total = 0.0
    for name, own in sorted(counts.items(), key=lambda pair: -pair[1][_MICROSECONDS]):
        reasons = [(why, n) for why, n in own.most_common() if why not in ("", _MICROSECONDS)]
        calls, spent = own[""] + sum(n for _, n in reasons), own[_MICROSECONDS] / 1e6
        if calls:
            total += spent
            listed = ", ".join(f"{n} ({why})" for why, n in reasons) or "0"
            rows.append([name, str(calls), f"{spent:.3f}", f"{spent / seconds:.1%}", listed])
    widths = [max(len(row[i]) for row in rows) for i in range(4)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), last])
        for name, *figures, last in rows
    ]
    head = f"slicekit: indexing took {total:.3f} of {seconds:.3f} seconds ({total / seconds:.1%})"
    return "\n".join([head, *(lines if len(rows) > 1 else []), *notes_on(left)])
