"""What the sweeps beside purpose-built routines share: their options, draws and summary."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

import report
import slicekit as sk


def pick(rng: np.random.Generator, options: Sequence[Any]) -> Any:
    return options[rng.integers(len(options))]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def share_thread_count(*setters: Callable[[int], object]) -> None:
    for set_threads in setters:
        set_threads(sk.get_num_threads())


def parser(description: str | None, jobs: int, largest: float) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--jobs", type=int, default=jobs)
    options.add_argument("--largest", type=float, default=largest, help="bytes in a selection")
    options.add_argument("--worst", type=int, default=10, help="how many jobs to list")
    options.add_argument("--docs", type=Path, help="rewrite the table in this folder")
    return options


def summarise(
    measured: Iterable[report.Row],
    arguments: argparse.Namespace,
    *,
    heading: str,
    groups: Iterable[str],
    marker: str,
) -> None:
    """Prints the worst jobs and a line for each group. With `--docs`, those go after `marker`."""
    rows = sorted(measured, key=lambda row: row.ratio)
    print(*rows[: arguments.worst], sep="\n")
    lines = []
    for group in (*groups, "all"):
        if ratios := [row.ratio for row in rows if group in (row.group, "all")]:
            mean, losses = geometric_mean(ratios), sum(ratio < 0.9 for ratio in ratios)
            lines.append([group, str(len(ratios)), f"{mean:.1f}", f"{ratios[0]:.2f}", str(losses)])
    table = report.markdown([heading, "Jobs", "Geometric mean", "Worst", "Below 0.9"], lines)
    print(table)
    if arguments.docs:
        text = f"Seed {arguments.seed}:\n\n{table}"
        report.rewrite(arguments.docs / "performance.md", {marker: text})
