"""Compares seeded random calls with the real frameworks, whichever of them install.

Their requirements clash, so each gets an environment of its own under build/frameworks.
"""

import argparse
import collections
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

import calls
import slicekit as sk

HERE = Path(__file__).parent
REQUIREMENTS = {
    "tf": ["tensorflow-cpu"],
    "xla": ["jax"],
    "onnx": ["onnx", "onnxruntime"],
    "paddle": ["paddlepaddle", "setuptools"],
    "mindspore": ["mindspore"],
    "oneflow": ["oneflow==0.9.0", "nvidia-cudnn-cu11<9", "numpy<2", "setuptools<80"],
}
# The last OneFlow that PyPI has is for older Pythons.
INTERPRETERS = {"oneflow": "3.10"}


def install(module, folder):
    python = folder / module / "bin/python"
    subprocess.run(
        [
            "uv",
            "venv",
            "--quiet",
            "--allow-existing",
            "--python",
            INTERPRETERS.get(module, sys.executable),
            folder / module,
        ],
        check=True,
    )
    subprocess.run(
        ["uv", "pip", "install", "--quiet", "--python", python, *REQUIREMENTS[module]], check=True
    )
    return python


def their_answers(python, module, drawn, folder):
    """A framework may abort on a bad call. Its worker is then started again, after that one."""
    questions, answers = folder / f"{module}.questions", folder / f"{module}.answers"
    questions.write_bytes(pickle.dumps(drawn))
    answers.write_text("")
    while True:
        worker = subprocess.run(
            [python, HERE / "worker.py", module, questions, answers], capture_output=True, text=True
        )
        lines = answers.read_text().splitlines()
        if not lines:
            raise RuntimeError(worker.stderr.strip().splitlines()[-1:])
        if len(lines) > len(drawn):
            return lines[0], lines[1:]
        with answers.open("a") as file:
            print("crashed", file=file)


def our_answer(module, name, arguments):
    try:
        result = getattr(getattr(sk, module), name)(**calls.unpacked(arguments))
    except (ValueError, IndexError):
        return "rejected"
    return calls.answer_text(np.asarray(result))


def compare(module, count, seed, folder):
    drawn = list(calls.draw(module, count, seed))
    version, answers = their_answers(install(module, folder), module, drawn, folder)
    differences, accepted = collections.defaultdict(list), 0
    for (name, arguments), theirs in zip(drawn, answers, strict=True):
        ours = our_answer(module, name, arguments)
        accepted += ours == theirs != "rejected"
        if ours != theirs:
            kind = (
                "only slicekit rejects"
                if ours == "rejected"
                else f"only it {theirs}"
                if theirs in ("rejected", "crashed")
                else "results differ"
            )
            differences[name, kind].append(
                f"{calls.call_text(arguments)}: {ours:.40} against {theirs:.40}"
            )
    differing = sum(map(len, differences.values()))
    agreeing = f"{count - differing} of {count} calls agree, {accepted} of them with a result"
    print(f"{module} ({version}): {agreeing}")
    for (name, kind), examples in differences.items():
        print(
            f"  {name}: {kind} on {len(examples)}, such as",
            *sorted(examples, key=len)[:3],
            sep="\n    ",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=list(REQUIREMENTS))
    parser.add_argument("--calls", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    folder = Path("build/frameworks")
    for module in arguments.modules:
        try:
            compare(module, arguments.calls, arguments.seed, folder)
        except (subprocess.CalledProcessError, RuntimeError) as error:
            print(f"{module}: did not run: {error}")


if __name__ == "__main__":
    main()
