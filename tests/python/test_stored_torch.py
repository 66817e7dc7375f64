"""A program that `torch.export` saved with slicekit 0.2.0 keeps its meaning."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

import slicekit.torch  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

STORED = Path(__file__).parents[1] / "data" / "torch-0.2.0.pt2"
UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
ROWS, FAR, MASK = np.array([2, 0, 2, 5]), np.array([-1, 3, 9, 3]), np.array([True, False, True])


@pytest.fixture(scope="module")
def program():
    return torch.export.load(STORED)


def written(x, index, value, reduce=None):
    result = x.copy()
    if reduce:
        UFUNCS[reduce].at(result, index, value)
    else:
        result[index] = value
    return result


def numpy_results(x, value):
    length, zeros = len(x), np.zeros_like(x)
    is_inside = (FAR >= 0) & (length > FAR)
    results = {
        "slices": x[1 : length - 1 : 2, ::-1],
        "bounds": x[:-1, 1:],
        "constants": x[None, ..., True, -1],
        "nothing": x[False, :],
        "everything": x,
        "rows": x[ROWS],
        "windows": np.stack([x[start : start + 2, 1:3] for start in ROWS]),
        "masked": written(x, np.s_[:, MASK], -1),
        "filled": np.where(is_inside[:, None], x[FAR % length], 7),
        "unique": written(x, [2, 0], value[:2]),
        "deterministic": written(zeros, ROWS, value, "add"),
        "get clip": x[FAR.clip(0, length - 1)],
        "get wrap": x[FAR % length],
        "get drop": np.where(is_inside[:, None], x[FAR % length], 0),
    }
    for mode, rows, part in [
        ("clip", FAR.clip(0, length - 1), value),
        ("wrap", FAR % length, value),
        ("drop", FAR[is_inside], value[is_inside]),
    ]:
        results[f"updated {mode}"] = written(x, rows, part)
        results[f"embed {mode}"] = written(zeros, rows, part, "add")
    for reduce in (None, *UFUNCS):
        results[f"updated {reduce}"] = results[f"set {reduce}"] = written(x, ROWS, value, reduce)
    return results


def inputs_for(rng):
    x, value = (rng.integers(-9, 9, (length, 3)).astype(np.float32) for length in (7, 4))
    return x, value, [torch.tensor(array) for array in (x, x, value, ROWS, FAR, MASK)]


def test_values(rng, program):
    x, value, inputs = inputs_for(rng)
    actual, expected = program.module()(*inputs), numpy_results(x, value)
    assert actual.keys() == expected.keys()
    for name, result in actual.items():
        np.testing.assert_array_equal(result.numpy(), expected[name], name, strict=True)
    np.testing.assert_array_equal(inputs[1], expected["updated wrap"])


def test_bounds_are_still_checked(rng, program):
    x, target, value, _, far, mask = inputs_for(rng)[2]
    with pytest.raises(IndexError, match="index 9 is out of bounds"):
        program.module()(x, target, value, far, far, mask)


def test_the_file_holds_every_operator_and_no_path(program):
    called = {str(node.target) for node in program.graph.nodes}
    assert called >= {f"slicekit.{verb}.default" for verb in ("get", "set", "updated", "embed")}
    with zipfile.ZipFile(STORED) as archive:
        assert not any(b".py" in archive.read(name) for name in archive.namelist())
