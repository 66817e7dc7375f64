"""Times seeded random jobs beside NumPy's and PyTorch's indexing, and lists the worst."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import torch

import interfaces
import report
import slicekit as sk
from drawing import Drawer, spelled
from jobs import Job
from libraries import operands_for
from peers import peer_calls
from timing import race, race_cold

INTERFACES = [*interfaces.IN_PYTHON, "C++", "command"]
# The peers are called from Python, which must be a small part of their time beside a call from C++.
SHORTEST_FOR_CPP = 20e-6
CONDITIONS = {
    "usual": "",
    "one": "one thread",
    "cold": "cold caches and fresh pages",
    "busy": "another process on each core",
}


def measure(job: Job, interface: str, condition: str, cpp: Path) -> report.Row | None:
    x, value = operands_for(job)
    timed = race_cold if condition == "cold" else lambda ways: race(ways, rounds=3, pause=0)
    peers, expected = peer_calls(job, x, value)
    if interface == "PyTorch":  # Whoever has tensors would otherwise call PyTorch.
        if interface not in peers:
            return None
        peers = {interface: peers[interface]}
    with tempfile.TemporaryDirectory() as folder:
        if interface == "C++":
            seconds, result = interfaces.in_cpp(cpp, Path(folder), job, x, value)
            times, result = {"slicekit": seconds, **timed(peers)}, result.reshape(expected.shape)
            if min(seconds for name, seconds in times.items() if name in peers) < SHORTEST_FOR_CPP:
                return None
        elif interface == "command":
            if (run := interfaces.by_command(Path(folder), job, x)) is None:
                return None
            times, result = timed(run[0]), run[1]
        else:
            if (run := interfaces.IN_PYTHON[interface](job, x, value)) is None:
                return None
            times, result = timed({"slicekit": run[0], **peers}), run[1]
    # NumPy writes overlapping windows in an order of its own.
    is_settled = job.group != "windows" or job.verb in ("get", "fill")
    assert not is_settled or np.array_equal(result, expected), f"{job.name} {spelled(job)}"
    return report.Row(job.group, f"{job.name} {spelled(job)} ", times)


@contextlib.contextmanager
def under(condition: str) -> Iterator[None]:
    threads = sk.get_num_threads()
    for library in (sk, torch):
        library.set_num_threads(1 if condition == "one" else threads)
    spin = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0) if condition == "busy"]
    try:
        yield
    finally:
        for other in others:
            other.kill()
            other.wait()
        for library in (sk, torch):
            library.set_num_threads(threads)


def sweep(arguments: argparse.Namespace, interface: str, condition: str) -> list[str]:
    """Prints the worst jobs, and returns a row of the summary."""
    drawer = Drawer(arguments.seed, arguments.smallest, arguments.largest)
    with under(condition):
        jobs = (drawer.job() for _ in range(arguments.jobs))
        rows = [row for job in jobs if (row := measure(job, interface, condition, arguments.cpp))]
    rows.sort(key=lambda row: row.ratio)
    print(*rows[: arguments.worst], sep="\n")
    ratios = [row.ratio for row in rows]
    figures = [len(rows), f"{geometric_mean(ratios):.1f}", f"{ratios[0]:.2f}"]
    summary = [interface, CONDITIONS[condition], *figures, sum(ratio < 0.9 for ratio in ratios)]
    print(
        "{} {}: {} jobs, {}x the better peer, worst {}x, {} below 0.9x\n".format(*summary),
        flush=True,
    )
    return list(map(str, summary))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--smallest", type=float, default=100, help="bytes in the smallest array")
    parser.add_argument("--largest", type=float, default=1e9, help="and in the largest")
    parser.add_argument("--worst", type=int, default=10, help="how many jobs to list")
    parser.add_argument("--interfaces", nargs="*", choices=INTERFACES, default=INTERFACES)
    parser.add_argument(
        "--conditions",
        nargs="*",
        choices=CONDITIONS,
        default=["one", "cold", "busy"],
        help="to time NumPy's arrays under",
    )
    parser.add_argument("--cpp", type=Path, default="build/bench/bench/cpp/slicekit_job")
    parser.add_argument("--docs", type=Path, help="rewrite the table in this folder")
    arguments = parser.parse_args()
    arguments.cpp = arguments.cpp.absolute()

    np.seterr(over="ignore")  # Sums grow without bound while they are timed.
    runs = [(name, "usual") for name in arguments.interfaces]
    rows = [sweep(arguments, *run) for run in runs + [("NumPy", c) for c in arguments.conditions]]
    if arguments.docs:
        head = ["Interface", "Condition", "Jobs", "Geometric mean", "Worst", "Below 0.9"]
        sizes = f"{arguments.smallest:.0f} bytes to {arguments.largest / 1e6:.0f} MB"
        table = f"Seed {arguments.seed}, {sizes}:\n\n{report.markdown(head, rows)}"
        report.rewrite(arguments.docs / "performance.md", {"sweep": table})


if __name__ == "__main__":
    main()
