"""The GPU benchmark's figures, as lines for a log and as a table for the docs."""

from dataclasses import dataclass, field
from statistics import geometric_mean

PEERS = {"torch": "PyTorch", "compile": "torch.compile", "cupy": "CuPy", "jax": "JAX"}
TITLES = {"slicekit": "slicekit", "copy": "Copy", **PEERS}

NOTE = """\
Times are microseconds for each call in a queue of calls, by CUDA events. JAX hides its stream,
so its times are by the host's clock. "Copy" is a plain copy that reads and writes as many
megabytes as the job must. Each peer has its fastest spelling, and a blank where it has none.
The last row holds geometric means of the time over slicekit's."""


@dataclass
class Row:
    group: str
    name: str
    bytes: int
    seconds: dict[str, float] = field(default_factory=dict)
    errors: dict[str, list[str]] = field(default_factory=dict)

    def ratio(self, *libraries: str) -> float | None:
        """The least time of these libraries over slicekit's."""
        times = [self.seconds[name] for name in libraries if name in self.seconds]
        return min(times) / self.seconds["slicekit"] if times and self.is_measured else None

    @property
    def is_measured(self) -> bool:
        return "slicekit" in self.seconds

    def cells(self, libraries: list[str]) -> list[str]:
        times = [
            f"{self.seconds[name] * 1e6:.1f}"
            if name in self.seconds
            else "failed" * (name in self.errors)
            for name in libraries
        ]
        best = self.ratio(*PEERS)
        return [self.name, f"{self.bytes / 1e6:.2f}", *times, f"{best:.2f}" if best else ""]


def head(libraries: list[str]) -> list[str]:
    return ["Job", "MB", *(TITLES[name] for name in libraries), "Best peer / slicekit"]


def means(rows: list[Row], libraries: list[str]) -> list[str]:
    def mean(*names: str) -> str:
        ratios = [ratio for row in rows if (ratio := row.ratio(*names))]
        return f"{geometric_mean(ratios):.2f}x" if ratios else ""

    return ["geometric mean", "", *map(mean, libraries), mean(*PEERS)]


def line(cells: list[str]) -> str:
    return f"{cells[0]:19}{cells[1]:>7} " + " ".join(f"{cell:>9}" for cell in cells[2:])


def markdown(machine: str, rows: list[Row], libraries: list[str]) -> str:
    lines = [["Group", *head(libraries)], ["---"] * 2 + ["--:"] * (len(libraries) + 2)]
    lines += [[row.group, *row.cells(libraries)] for row in rows]
    lines.append(["all", *means(rows, libraries)])
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return f"Measured on: {machine}.\n\n{NOTE}\n\n{table}\n"
