"""A program that `jax.export` stored with slicekit 0.2.0 keeps its meaning.

tests/data/jax/make.py made it from the calls that are listed here, so these must not change.
"""

import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import reference
import slicekit as sk
from slicekit import s

PROGRAM = Path(__file__).parents[1] / "data/jax/0.2.0.jaxexport"
SHAPE = (4, 5)
FILL = -7
INPUTS = {
    "x": np.arange(20, dtype="f4").reshape(SHAPE) - 6,
    "value": np.array([3], "f4"),
    "inside": np.array([2, 0, 2], "i4"),
    "outside": np.array([-2, 1, 6], "i4"),
    "mask": np.array([True, False, True, True]),
}

LOAD_AND_RUN = """if True:
    import sys, jax, numpy as np, slicekit.jax
    program, inputs, results = sys.argv[1:]
    with open(program, "rb") as file:
        exported = jax.export.deserialize(bytearray(file.read()))
    np.savez(results, *exported.call(**np.load(inputs)))"""


def calls(inside, outside, mask):
    """The verb, the index and the options of each call."""
    for mode, at in [("raise", inside), ("clip", outside), ("wrap", outside), ("drop", outside)]:
        for index in (s[at, ::-2], s[-1, sk.window(at, 2)]):
            yield from ((verb, index, {"mode": mode}) for verb in ("get", "updated", "embed"))
    for index in (s[None, ..., inside], s[True, inside, 1:4]):
        yield "get", index, {}
    yield "get", s[sk.window(3, 2), outside], {"mode": "wrap"}
    for reduce in ("add", "mul", "min", "max"):
        yield "updated", s[inside], {"reduce": reduce}
    yield "updated", (), {"reduce": "add"}
    yield "updated", s[False, inside[:1]], {}
    yield "updated", s[mask, :3], {}
    yield "updated", s[inside[:2], 1:], {"unique": True}
    yield "embed", s[inside, 4:0:-3], {"deterministic": True}


def expected(x, value, **arrays):
    for verb, index, options in calls(**arrays):
        mode = options.get("mode", "raise")
        if verb == "get":
            yield reference.get(x, index, mode, FILL)
        elif verb == "updated":
            yield reference.updated(x, index, value, options.get("reduce"), mode)
        else:
            yield reference.updated(np.zeros_like(x), index, value, "add", mode)


@pytest.mark.skipif(jax.__version_info__ < (0, 10), reason="JAX 0.10 wrote the file")
def test_it_runs_in_a_fresh_process(tmp_path):
    inputs, results = tmp_path / "inputs.npz", tmp_path / "results.npz"
    np.savez(inputs, **INPUTS)
    subprocess.run([sys.executable, "-c", LOAD_AND_RUN, PROGRAM, inputs, results], check=True)
    with np.load(results) as actual:
        for ours, theirs in zip(actual.values(), expected(**INPUTS), strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)


def test_it_names_no_file():
    assert b".py" not in PROGRAM.read_bytes()
