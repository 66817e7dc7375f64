"""The benchmark's tables and chart."""

import os
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure

import slicekit as sk
from timing import in_units


@dataclass
class Row:
    group: str
    name: str
    seconds: dict[str, float]

    @property
    def best_peer(self) -> str:
        peers = [
            name for name in self.seconds if not name.startswith(("slicekit", "copy", "plain"))
        ]
        return min(peers, key=self.seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.seconds[self.best_peer] / self.seconds["slicekit"]

    def __str__(self) -> str:
        ours = in_units(self.seconds["slicekit"])
        return f"{self.group:8} {self.name:27} {ours:>10} {self.ratio:6.2f}x {self.best_peer}"


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else os.uname().machine}, {sk.get_num_threads()} threads"


def machine() -> str:
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "torch", "jax"))
    return f"Measured on: {processor()}, SIMD target {sk._core._simd_targets()[0]}; {versions}."


def table(rows: list[Row]) -> str:
    columns = list(dict.fromkeys(name for row in rows for name in row.seconds))
    lines = []
    for row in rows:
        times = [in_units(row.seconds[name]) if name in row.seconds else "" for name in columns]
        lines.append([row.group, row.name, *times, f"{row.ratio:.1f}"])
    mean = geometric_mean(row.ratio for row in rows)
    lines.append(["all", "geometric mean", *[""] * len(columns), f"**{mean:.1f}**"])
    return markdown(["Group", "Job", *columns, "Best peer / slicekit"], lines)


def summary(settings: dict[str, list[Row]]) -> str:
    """A line for each setting, with its mean ratio and its worst job."""
    lines = []
    for name, rows in settings.items():
        worst = min(rows, key=lambda row: row.ratio)
        mean = geometric_mean(row.ratio for row in rows)
        lines.append([name, worst.name, f"{worst.ratio:.1f}", str(len(rows)), f"**{mean:.1f}**"])
    return markdown(["Setting", "Worst job", "Its ratio", "Jobs", "Geometric mean"], lines)


def programs(runs: dict[str, dict[str, dict[str, float]]], graphs: list[str]) -> str:
    """`runs` has the seconds for each malloc, program and way. A ratio is eager's over a way's."""
    tuned = runs["tuned"]
    ways = list(dict.fromkeys(way for own in tuned.values() for way in own if way != "eager"))
    columns = [(malloc, way) for malloc in runs for way in ways]

    def ratio(names: list[str], malloc: str, way: str) -> str:
        times = [runs[malloc][name] for name in names if way in tuned.get(name, ())]
        return f"{geometric_mean(t['eager'] / t[way] for t in times):.2f}" if times else ""

    lines = [
        [name, in_units(own["eager"]), *(ratio([name], *column) for column in columns)]
        for name, own in tuned.items()
    ]
    lines.append(["**the graph networks**", "", *(ratio(graphs, *column) for column in columns)])
    names = {"accelerate": "`accelerate()`", "slicekit": "backend"}
    head = [f"{names.get(way, way)}, {malloc} malloc" for malloc, way in columns]
    return markdown(["Program", "Eager step", *head], lines)


def markdown(head: list[str], rows: list[list[str]]) -> str:
    """Two columns of names, and then figures."""
    rule = ["---"] * 2 + ["--:"] * (len(head) - 2)
    return "\n".join(f"| {' | '.join(line)} |" for line in [head, rule, *rows])


def rewrite(page: Path, parts: dict[str, str]) -> None:
    """Replaces what stands between `<!-- name -->` and `<!-- end -->` for each part."""
    text = page.read_text()
    for name, part in parts.items():
        before, marker, rest = text.partition(f"<!-- {name} -->\n")
        text = before + marker + part + "\n" + rest[rest.index("<!-- end -->") :]
    page.write_text(text)


def draw_chart(rows: list[Row], path: Path) -> None:
    figure = Figure(figsize=(8, 0.22 * len(rows) + 1.2), layout="constrained")
    axes = figure.subplots()
    for group in dict.fromkeys(row.group for row in rows):
        places = [place for place, row in enumerate(rows) if row.group == group]
        bars = axes.barh(places, [rows[place].ratio - 1 for place in places], left=1, label=group)
        labels = [f"{rows[place].ratio:.1f}x {rows[place].best_peer}" for place in places]
        axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1x", "2x", "5x", "10x", "20x", "50x"])
    axes.set_xlim(0.35, 2.5 * max(row.ratio for row in rows))
    axes.set_yticks(range(len(rows)), [row.name for row in rows], fontsize=9)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9, loc="upper right")
    figure.suptitle(
        f"slicekit's speed over the fastest of NumPy, PyTorch and jitted JAX\n{processor()}",
        fontsize=10,
    )
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "slicekit"}):
        figure.savefig(path, metadata={"Date": None})
