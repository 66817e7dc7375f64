"""Times whole PyTorch programs as they are, under `accelerate()`, and under the compile backend."""

import argparse
import contextlib
import functools
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import torch

import models
import slicekit.torch
from mallocs import MALLOCS

GRAPHS = ["GraphSAGE", "GCN", "GAT", "GIN"]
PROGRAMS = {
    **{name: functools.partial(models.graph_network, name) for name in GRAPHS},
    "a transformer's generation": models.generation,
    "a convolutional network": models.convolutions,
    "a mixture of experts": models.mixture_of_experts,
    "a loop of tiny operators": models.tiny_operators,
    "a loop of tiny lookups": models.tiny_lookups,
}


def prepared(name: str, backend: str | None) -> models.Step:
    torch.manual_seed(0)
    return PROGRAMS[name](lambda model: torch.compile(model, backend=backend, disable=not backend))


def timed(step: models.Step, is_accelerated: bool) -> tuple[float, object]:
    """The second of two steps, because the first finds malloc as another way has left it."""
    with slicekit.torch.accelerate() if is_accelerated else contextlib.nullcontext():
        step()
        start = time.perf_counter()
        result = step()
        return time.perf_counter() - start, result


def measure(name: str, backends: list[str]) -> dict[str, float]:
    """Each way has its own copy of the model, and they take turns."""
    torch.compiler.reset()
    steps = {way: prepared(name, None) for way in ("eager", "accelerate")}
    steps |= {way: prepared(name, way) for way in (backends if name in GRAPHS else [])}
    times: dict[str, list[float]] = {way: [] for way in steps}
    for _ in range(5 if name in GRAPHS else 21):
        results = []
        for way, step in steps.items():
            seconds, result = timed(step, way == "accelerate")
            times[way].append(seconds)
            results.append(result)
        torch.testing.assert_close(results, results[:1] * len(results), rtol=2e-2, atol=0)
    return {way: statistics.median(own) for way, own in times.items()}


def in_own_process(
    names: list[str], backends: list[str], malloc: str
) -> dict[str, dict[str, float]]:
    command = [sys.executable, __file__, *names, "--here", "--backends", *backends]
    return json.loads(subprocess.check_output(command, env=os.environ | MALLOCS[malloc]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PROGRAMS), help="all by default")
    parser.add_argument("--backends", nargs="+", default=["slicekit"], help="for the graphs")
    parser.add_argument("--here", action="store_true", help="print JSON for this process's malloc")
    parser.add_argument("--docs", type=Path, help="rewrite the table in this folder")
    arguments = parser.parse_args()
    names, backends = arguments.names, arguments.backends
    if arguments.here:
        print(json.dumps({name: measure(name, backends) for name in names}))
        return
    import report  # It tunes the malloc of any process that imports it.

    runs = {malloc: in_own_process(names, backends, malloc) for malloc in MALLOCS}
    table = report.programs(runs, GRAPHS)
    print(table)
    if arguments.docs:
        report.rewrite(arguments.docs / "performance.md", {"programs": table})


if __name__ == "__main__":
    main()
