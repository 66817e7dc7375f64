"""Sizes as people read them."""

import math


def in_units(count: float) -> str:
    power = min(int(math.log10(max(count, 1))) // 3, 5)
    return f"{count / 1000**power:.{bool(power):d}f} {('B', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"
