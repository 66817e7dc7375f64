"""Times slicekit on a GPU, beside a plain copy, PyTorch, torch.compile, CuPy and JAX."""

import argparse
import contextlib
import json
import multiprocessing
import os
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import gpu_report
from gpu_jobs import jobs_by_group, jobs_by_name
from gpu_report import PEERS, Row

SECONDS_PER_TASK = 60
MOST_COMPILERS = 8  # Each holds a job's operands and results on the GPU.

# Processes fork from one that has imported PyTorch and has not touched the GPU, so they start fast.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["torch"])


def on_gpu(function: str, *arguments: Any) -> Any:
    """Only the processes that use the GPU pay for importing its libraries."""
    return getattr(import_module("gpu_timing"), function)(*arguments)


class Worker:
    """A process that uses the GPU. A fault spoils a whole process, so a failure replaces it."""

    def __init__(self) -> None:
        self.pool: ProcessPoolExecutor | None = None

    def run(self, function: str, *arguments: Any) -> Any:
        self.pool = self.pool or ProcessPoolExecutor(1, PROCESSES)
        try:
            return self.pool.submit(on_gpu, function, *arguments).result(SECONDS_PER_TASK)
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        if self.pool:
            end(self.pool)
        self.pool = None


def end(pool: ProcessPoolExecutor) -> None:
    """Ends the only pool that is open, whose processes may be hanging."""
    for process in multiprocessing.active_children():
        process.kill()
    pool.shutdown(cancel_futures=True)


def compile_ahead(rows: list[Row], scale: float, peers: list[str]) -> None:
    """Compiling takes far longer than timing, and unlike timing it can be done side by side."""
    if libraries := [name for name in peers if name in ("compile", "cupy")]:
        pool = ProcessPoolExecutor(min(MOST_COMPILERS, len(os.sched_getaffinity(0))), PROCESSES)
        tasks = [pool.submit(on_gpu, "fill_caches", row.name, scale, libraries) for row in rows]
        wait(tasks, 2 * SECONDS_PER_TASK)
        end(pool)


def measure(worker: Worker, row: Row, scale: float, libraries: list[str]) -> None:
    for library in libraries:
        try:
            seconds, errors = worker.run("measure", row.name, scale, library)
        except Exception as error:
            seconds, errors = None, traceback.format_exception_only(error)
        if seconds:
            row.seconds[library] = seconds
        if errors:
            row.errors[library] = errors
            print(f"{library} on {row.name}:", *errors, sep="\n", file=sys.stderr)


def measure_all(rows: list[Row], arguments: argparse.Namespace) -> None:
    """Prints and saves after each job, so that a run which is cut short keeps its figures."""
    libraries = ["slicekit", "copy", *arguments.peers]
    compile_ahead(rows, arguments.scale, arguments.peers)
    with contextlib.closing(Worker()) as worker:
        machine = worker.run("machine", arguments.peers)
        print(f"{machine}; microseconds", gpu_report.line(gpu_report.head(libraries)), sep="\n")
        for count, row in enumerate(rows, 1):
            measure(worker, row, arguments.scale, libraries)
            print(gpu_report.line(row.cells(libraries)), flush=True)
            if arguments.json:
                figures = {"machine": machine, "jobs": list(map(asdict, rows[:count]))}
                arguments.json.write_text(json.dumps(figures, indent=1))
            if arguments.markdown:
                arguments.markdown.write_text(gpu_report.markdown(machine, rows[:count], libraries))
    print(gpu_report.line(gpu_report.means(rows, libraries)))
    failed = [row.name for row in rows if not row.is_measured]
    print(f"{len(rows) - len(failed)} jobs measured")
    if failed:
        sys.exit(f"slicekit failed on: {', '.join(failed)}")


def run_each_once(rows: list[Row], scale: float) -> None:
    for row in rows:
        try:
            on_gpu("run_once", jobs_by_name(scale)[row.name])
        except Exception:
            traceback.print_exc()
        else:
            print(row.name, row.bytes, flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, names = parser.add_argument, [*jobs_by_group(), *jobs_by_name()]
    add(
        "--peers", nargs="*", choices=PEERS, default=list(PEERS), help="all by default; may be none"
    )
    add("--only", nargs="+", choices=names, default=names, metavar="NAME", help="jobs or groups")
    add("--scale", type=float, default=1, help="multiplies the size of each job")
    add("--json", type=Path, metavar="FILE", help="write the figures and the errors here")
    add("--markdown", type=Path, metavar="FILE", help="write the table for the docs here")
    add("--once", action="store_true", help="for a profiler: call each job once, print its bytes")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    # JAX would take most of the GPU's memory, and Inductor would start a process for each core.
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", TORCHINDUCTOR_COMPILE_THREADS="1")
    rows = [
        Row(group, job.name, job.traffic)
        for group, jobs in jobs_by_group(arguments.scale).items()
        for job in jobs
        if group in arguments.only or job.name in arguments.only
    ]
    if arguments.once:
        run_each_once(rows, arguments.scale)
    else:
        measure_all(rows, arguments)


if __name__ == "__main__":
    main()
