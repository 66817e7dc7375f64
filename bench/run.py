"""Times slicekit beside NumPy, PyTorch and JAX, and writes the figures into the docs."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

import files
import frameworks
import narrow
import operators
import report
import slicekit as sk
import tensors
from jobs import Job, all_jobs
from libraries import calls_for, operands_for
from timing import race

MODULES = {module.__name__: module for module in (tensors, frameworks, operators, narrow, files)}


def measure(job: Job) -> report.Row:
    x, value = operands_for(job)
    calls = calls_for(job, x, value)
    if job.group != "small":
        whole = job.verb in ("updated", "embed")
        written = x if whole else sk.get(x.transpose(job.axes) if job.axes else x, job.index)
        source, target = (torch.from_numpy(written.copy()) for _ in range(2))
        calls["copy"] = lambda: target.copy_(source)
    return report.Row(job.group, job.name, race(calls))


def gpu_table() -> str:
    with tempfile.NamedTemporaryFile("r") as table:
        program = Path(__file__).with_name("gpu.py")
        subprocess.check_call([sys.executable, program, "--markdown", table.name])
        return table.read().strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="groups or jobs to run; all of them by default")
    parser.add_argument("--cpp", type=Path, help="the C++ benchmark's program, to run it too")
    parser.add_argument("--docs", type=Path, help="rewrite the chart and the tables in this folder")
    arguments = parser.parse_args()
    if arguments.docs and (arguments.names or not arguments.cpp):
        parser.error("--docs needs all the jobs: give --cpp, and no names")

    rows = []
    for job in all_jobs():
        if not arguments.names or {job.group, job.name} & set(arguments.names):
            rows.append(measure(job))
            print(rows[-1], flush=True)
    settings = {
        setting: list(make_rows())
        for name, module in MODULES.items()
        for setting, make_rows in module.SETTINGS.items()
        if not arguments.names or name in arguments.names
    }
    if arguments.cpp:
        output = subprocess.check_output([arguments.cpp])
        settings["C++"] = [report.Row(**json.loads(line)) for line in output.splitlines()]
    tables = {"python": report.table(rows)} if rows else {}
    if torch.cuda.is_available():
        tables["gpu"] = gpu_table()
    print("", *tables.values(), sep="\n\n")
    for setting, own in settings.items():
        print(f"\n{setting}\n\n{report.table(own)}")
    if arguments.docs:
        tables |= {"machine": report.machine(), "settings": report.summary(settings)}
        report.draw_chart(rows, arguments.docs / "speed.svg")
        report.rewrite(arguments.docs / "performance.md", tables)


if __name__ == "__main__":
    main()
